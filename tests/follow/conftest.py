import pytest

from tests.follow.following import Following


@pytest.fixture
def follow(tmp_path):
    made = []

    def start(*sources, **settings):
        settings = {"labels": {"delay": "0s"}} | settings
        made.append(Following(tmp_path, sources or [{"predictions": "app.log"}], **settings))
        return made[-1]

    yield start
    for each in made:
        each.source.close()
        each.monitor.store.close()


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    """So that a small file makes a backlog of several chunks."""
    monkeypatch.setattr("monitor.inputs.files.text._JSON_BLOCK", 1 << 19)
