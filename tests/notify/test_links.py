import pytest

from monitor.clock import DAY
from monitor.config import load_config, parse_config
from monitor.errors import ConfigError
from monitor.outputs.notify.notifier import Notifier
from monitor.outputs.notify.receivers import read_receivers
from monitor.report.concerns import RECALL_DROP
from monitor.report.overview import Status
from monitor.report.schema import Finding
from monitor.report.sources import THE_MONITOR

PAGE = "https://example.org/tm/"


@pytest.mark.parametrize(
    ("model", "view"),
    [("a&b <@c>", "#model=a%26b+%3C%40c%3E&class=x&window=200+labels"), (THE_MONITOR, "")],
)
def test_a_message_links_to_its_model_while_the_page_has_it(
    webhooks, tmp_path, monkeypatch, model, view
):
    monkeypatch.setattr("monitor.outputs.notify.notifier._LONGEST_TURN_SECONDS", 600)
    (tmp_path / "urls").write_text((hook := webhooks()).url)
    config = parse_config({"alerts": {"notify": str(tmp_path / "urls"), "monitor_url": PAGE}})
    finding = Finding(
        RECALL_DROP.kind,
        "critical",
        "Text.",
        RECALL_DROP.alert,
        class_name="x",
        window="200 labels",
    )
    notifier, found = Notifier(tmp_path), [Status(model, [finding], None, True)]
    for statuses in (found, [Status(model, [], None, True)], found, []):
        notifier.note(statuses, config, DAY)
    notifier.deliver(read_receivers(config))
    links = [each["message"].splitlines()[1:] for each in hook.messages]
    assert links == [[PAGE + view]] * 3 + [[PAGE]]


@pytest.mark.parametrize("url", ["example.org", f"{PAGE}#model=a", "https://me:s3cret@example.org"])
def test_an_address_that_makes_no_safe_link_is_refused(url):
    with pytest.raises(ConfigError, match=r"alerts\.monitor_url: must start with") as raised:
        load_config(None, {"alerts": {"monitor_url": url}})
    assert "s3cret" not in str(raised.value)
