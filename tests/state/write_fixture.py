"""`python -m tests.state.write_fixture` stores a data directory for test_formats.py.

Run it once for each new format version. The older fixtures stay, and must go on opening.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from monitor.clock import DAY
from monitor.state.directory import FORMAT_VERSION
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled

FIXTURES = Path(__file__).parent / "formats"
SETTINGS = {
    "segments": ["region"],
    "labels": {"horizon": "5d", "assume_negative_after": "2d"},
    "models": {"pets": {"classes": ["cat", "dog"]}},
}


def summary(monitor):
    """What the stored data must still give, in terms that a later report is sure to have."""
    models, scrape = monitor.models("7d"), monitor.scrape()
    spam = models["spam"]
    return {
        "confusion": spam["confusion"],
        "segments": {
            value: each["confusion"] for value, each in spam["segments"]["region"].items()
        },
        "baseline": spam["baseline"]["confusion"],
        "alarm": {key: spam["alarm"][key] for key in ("time", "began")},
        "settled": spam["settled"],
        "cats": models["pets"]["classes"]["cat"]["confusion"],
        "misses": [each["id"] for each in monitor.shards.latest_misses("spam")[:3]],
        "accepted": scrape.events("prediction", "accepted"),
    }


def main():
    """An archived baseline, reused blocks, a firing alarm, waiting rows and a journal."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        monitor = Monitor(folder, 7, **SETTINGS)
        for day in range(24):
            matrix = (
                cells(tp=27, fn=3, fp=5, tn=30) if day < 20 else cells(tp=9, fn=21, fp=5, tn=30)
            )
            monitor.wait(DAY)
            monitor.predict(
                labelled(matrix, f"{day}-", model="spam", region=f"r{day % 2}", weight=1 + day % 2)
            )
        monitor.scrape()
        monitor.engine.checkpoint()
        monitor.label([{"id": "early", "label": 1}, {"id": "23-tp0", "label": 0}])
        monitor.predict(
            [
                {"model": "pets", "scores": [0.8, 0.2], "label": "cat"},
                {"id": "waiting", "model": "spam", "score": 0.9},
            ]
        )
        monitor.wait(1000)
        expected = {"now": monitor.now, "summary": summary(monitor)}
        (folder / "expected.json").write_text(json.dumps(expected, indent=1))
        with tarfile.open(FIXTURES / f"{FORMAT_VERSION}.tar.xz", "w:xz") as archive:
            for path in sorted(folder.iterdir()):
                member = tarfile.TarInfo(path.name)
                # Past the rows, a column is one long hole.
                member.size = (
                    min(path.stat().st_size, 1 << 15)
                    if "column" in path.name
                    else path.stat().st_size
                )
                with path.open("rb") as file:
                    archive.addfile(member, file)


if __name__ == "__main__":
    main()
