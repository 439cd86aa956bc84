"""When messages are sent, and to whom, on a clock that the test moves."""

import pytest

from monitor.clock import DAY, HOUR, MINUTE
from monitor.config import parse_config
from monitor.outputs.notify.notifier import Notifier
from monitor.outputs.notify.receivers import read_receivers
from monitor.report.concerns import BELOW_FLOOR, NOT_ARMED, RECALL_DROP
from monitor.report.overview import Status
from monitor.report.schema import Finding


@pytest.fixture
def see(tmp_path):
    """Shows a model's findings to a notifier that was just started."""

    def look(now, *concerns, model="m", text="Text."):
        own = {"other": {"alerts": {"notify": None}}}
        config = parse_config({"alerts": {"notify": str(tmp_path / "urls")}, "models": own})
        findings = [Finding(each.kind, each.severity, text, each.alert) for each in concerns]
        notifier = Notifier(tmp_path)
        notifier.note([Status(model, findings, None, True)], config, DAY + now)
        notifier.deliver(read_receivers(config))

    return look


@pytest.fixture
def hook(webhooks, tmp_path):
    (tmp_path / "urls").write_text((started := webhooks()).url)
    return started


def test_a_warning_waits_as_long_as_its_alert_would(see, hook):
    see(0, NOT_ARMED)
    see(HOUR)
    see(2 * HOUR, NOT_ARMED)
    see(DAY + HOUR, NOT_ARMED)
    assert not hook.messages
    see(DAY + 2 * HOUR, NOT_ARMED)
    assert hook.titles() == ["Warning: m: alarm not armed"]


def test_a_floor_that_comes_and_goes_is_told_once(see, hook):
    for minute in range(0, 60, 10):
        see(minute * MINUTE, BELOW_FLOOR)
        see((minute + 5) * MINUTE)
    assert len(hook.messages) == 1
    see(70 * MINUTE, NOT_ARMED, text="Other.")
    assert hook.messages[1]["message"] == "This has ended: Text. Still found: Other."


def test_a_receiver_that_is_down_catches_up_in_order_and_holds_up_no_other(see, webhooks, tmp_path):
    down, up = webhooks(), webhooks()
    (tmp_path / "urls").write_text(f"{down.url}\n{up.url}\n")
    down.is_up = False
    see(0, RECALL_DROP)
    see(1)
    assert (down.titles(), len(up.titles())) == ([], 2)
    down.is_up = True
    see(2)
    assert down.titles() == up.titles() == ["Critical: m: recall drop", "Ended: m: recall drop"]


def test_a_model_can_opt_out(see, hook):
    see(0, RECALL_DROP, model="other")
    assert not hook.messages


def test_a_name_can_neither_call_everyone_nor_start_a_header(see, hook):
    see(0, RECALL_DROP, model="a\r\nBcc: b", text="<!channel> @everyone")
    (message,) = hook.messages
    assert message["title"] == r"Critical: a\r\nBcc: b: recall drop"
    assert not [each for each in ("<", ">", "@everyone") if each in message["message"]]


def test_a_damaged_record_repeats_a_message_and_loses_none(see, hook, tmp_path):
    see(0, RECALL_DROP)
    (tmp_path / "notices.json").write_text("{")
    for now in (1, 2):
        see(now, RECALL_DROP)
    assert len(hook.messages) == 2
