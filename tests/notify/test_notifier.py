"""When messages are sent, and to whom, on a clock that the test moves."""

import pytest

from monitor.clock import DAY, HOUR, MINUTE
from monitor.config import parse_config
from monitor.domain.health import SourceHealth
from monitor.outputs.notify.notifier import Notifier
from monitor.outputs.notify.receivers import read_receivers
from monitor.report.concerns import BELOW_FLOOR, NOT_ARMED, RECALL_DROP
from monitor.report.overview import Status, statuses
from monitor.report.schema import Finding
from monitor.report.sources import source_status
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled


@pytest.fixture(autouse=True)
def _whole_turns(monkeypatch):
    """A test delivers once, so a slow machine must not cut its turn short."""
    monkeypatch.setattr("monitor.outputs.notify.notifier._LONGEST_TURN_SECONDS", 600)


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


@pytest.fixture
def watch(tmp_path, hook):
    """Shows statuses, as the monitor would make them."""

    def look(now, found, is_everyone=True, **settings):
        config = parse_config(settings or {"alerts": {"notify": str(tmp_path / "urls")}})
        notifier = Notifier(tmp_path)
        notifier.note(list(found), config, DAY + now, is_everyone)
        notifier.deliver(read_receivers(config))

    return look


def test_a_floor_in_two_windows_is_one_matter_and_does_not_end_by_going_out_of_sight(watch, hook):
    monitor = Monitor(windows=["1h", "6h"], labels={"delay": "0s"}, alerts={"recall_floor": 0.9})

    def after(wait, matrix=None):
        monitor.wait(wait)
        if matrix:
            monitor.predict(labelled(matrix, f"{monitor.now}-"))
        for pause in (MINUTE, 16 * MINUTE):
            monitor.wait(pause)
            watch(monitor.now, statuses(monitor.shards))
        return [(m["type"], m["message"]) for m in hook.messages if "floor" in m["title"]]

    ((tone, text),) = after(0, cells(tp=50, fn=50, tn=50))
    assert (tone, "the 1h window" in text, "the 6h window" in text) == ("failure", True, True)
    assert len(after(2 * HOUR, cells(tn=50))) == 1
    tone, text = after(5 * HOUR, cells(tn=50))[-1]
    assert tone == "warning"
    assert text.startswith("This can no longer be measured, and may still hold: Recall is 50%")
    assert text.endswith("The reason: no labelled positives.")
    assert len(after(DAY)) == 2
    assert [tone for tone, _ in after(0, cells(tp=50, tn=50))] == ["failure", "warning", "success"]


def test_a_source_is_told_once_as_its_alert_would_be_and_during_a_rebalance(watch, hook):
    floor = Finding(BELOW_FLOOR.kind, "critical", "Low.", BELOW_FLOOR.alert)
    watch(0, [Status("m", [floor], None, True)])

    def titles_at(minute, *health):
        watch(minute * MINUTE, [source_status([SourceHealth("q", *health)])], is_everyone=False)
        return hook.titles()[1:]

    assert titles_at(1, False, 0, "no such column") == titles_at(10, False, DAY, "gone") == []
    assert titles_at(11, False, DAY, "gone") == ["Warning: q: source down"]
    assert hook.messages[1]["message"].endswith(": gone.")
    assert len(titles_at(60, False, DAY, "gone")) == len(titles_at(61, True, HOUR)) == 1
    assert titles_at(76, True, HOUR)[1:] == ["Ended: q: source down", "Warning: q: source lagging"]
    titles_at(77, True, 15 * MINUTE)
    assert titles_at(92, True, 15 * MINUTE)[3:] == ["Ended: q: source lagging"]


def test_without_a_top_level_file_a_source_is_told_to_the_models_own(watch, hook, tmp_path):
    own = {name: {"alerts": {"notify": str(tmp_path / "urls")}} for name in "ab"}
    for now in (0, HOUR):
        watch(now, [source_status([SourceHealth("q", False, 0)])], models=own)
    assert hook.titles() == ["Warning: q: source down"]
