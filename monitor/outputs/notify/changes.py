"""Turns the findings of one moment after another into a message for each change."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from monitor.config import Config
from monitor.outputs.notify.messages import ended, linked, lost_from_sight, started
from monitor.report.concerns import EVERY_CONCERN
from monitor.report.overview import Status
from monitor.report.schema import Finding, Subject
from monitor.report.sources import THE_MONITOR
from monitor.storage.notices import Notices, OpenFinding

# A model, and one of its findings.
_Key = tuple[str, Subject]


def note_changes(
    notices: Notices, statuses: Sequence[Status], config: Config, now: int, is_everyone: bool
) -> None:
    """Unless `is_everyone`, a model that has no status here is left as it was."""
    by_name = {each.name: each for each in statuses}
    found = {(each.name, one.subject): one for each in statuses for one in each.findings}
    known = {(each.model, Subject(*each.subject)): each for each in notices.open}
    before = _announced(known)
    was_standing = {matter for matter, told in before.items() if _stands(told)}
    _note_found(known, found, config, now)
    for key in [key for key in known if key not in found]:
        status = by_name.get(key[0])
        if (status or is_everyone) and _is_over(known[key], status, config, now):
            del known[key]
    after = _announced(known)
    for matter in before | after:
        (model, subject), told = matter, after.get(matter, [])
        files = _files(config, model) or [(told or before[matter])[0].told or ""]
        if not told:
            messages = ended(model, subject, before[matter], by_name.get(model), files)
        elif _stands(told) == (matter in was_standing):
            continue
        elif _stands(told):
            messages = started(model, subject, [e for e in told if not e.unmeasured], files)
        else:
            messages = lost_from_sight(model, subject, told, files)
        if page := config.model(model).alerts.monitor_url:
            # The page would open another model in place of one that has gone.
            shown = model if model in by_name else None
            messages = linked(messages, page, shown, told or before[matter])
        notices.outbox += messages
    notices.open = list(known.values())


def _note_found(
    known: dict[_Key, OpenFinding], found: Mapping[_Key, Finding], config: Config, now: int
) -> None:
    for key, finding in found.items():
        if not (files := _files(config, key[0])):
            continue
        own = known.setdefault(key, OpenFinding(key[0], tuple(key[1]), first_seen=now))
        own.gone_since = None
        # A warning waits as long as its alert would, so that a passing one troubles nobody.
        wait = 0 if finding.severity == "critical" else EVERY_CONCERN[finding.kind].lasting
        if (not own.told or own.unmeasured) and now - own.first_seen >= wait:
            own.text, own.told, own.unmeasured = finding.text, files[0], None


def _is_over(own: OpenFinding, status: Status | None, config: Config, now: int) -> bool:
    """For one that is not found now. It stays open while it cannot be measured."""
    if not own.told or not status:
        return True
    subject, own.gone_since = Subject(*own.subject), own.gone_since or now
    # Nor does a finding that comes and goes send a message each time.
    hold = min(EVERY_CONCERN[subject.kind].held_for, min(config.model(own.model).windows))
    if now - own.gone_since < hold:
        return False
    reason = status.unmeasured.get(subject._replace(segment="", value=""))
    own.unmeasured = reason or own.unmeasured
    return not reason


def _announced(known: Mapping[_Key, OpenFinding]) -> dict[_Key, list[OpenFinding]]:
    """The same finding in several windows is one matter, with one start and one end."""
    matters = defaultdict(list)
    for (model, subject), own in known.items():
        if own.told:
            matters[model, subject._replace(window="")].append(own)
    return dict(matters)


def _stands(told: Iterable[OpenFinding]) -> bool:
    return any(not each.unmeasured for each in told)


def _files(config: Config, model: str) -> list[str]:
    """The monitor's own findings go to the top-level file, or else to each that a model names."""
    if model != THE_MONITOR:
        return list(filter(None, [config.model(model).alerts.notify]))
    if config.alerts.notify:
        return [config.alerts.notify]
    return sorted({file for each in config.all_settings if (file := each.alerts.notify)})
