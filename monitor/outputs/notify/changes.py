"""Turns the findings of one moment after another into a message for each start and each end."""

from collections.abc import Iterator, Sequence

from monitor.config import Config
from monitor.outputs.terminal.cells import printable
from monitor.report.concerns import CONCERNS
from monitor.report.overview import Status
from monitor.storage.notices import Message, Notices, OpenFinding

_TONES = {"critical": "failure", "warning": "warning"}
# In a chat, these would let a model's or a segment's name make a link, or call everyone.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\u200b"})


def note_changes(notices: Notices, statuses: Sequence[Status], config: Config, now: int) -> None:
    by_name = {each.name: each for each in statuses}
    found = {(each.name, one.subject): one for each in statuses for one in each.findings}
    known = {(each.model, each.subject): each for each in notices.open}
    for key, finding in found.items():
        if not (file := config.model(key[0]).alerts.notify):
            continue
        own = known.setdefault(key, OpenFinding(*key, first_seen=now))
        own.gone_since = None
        # A warning waits as long as its alert would, so that a passing one troubles nobody.
        wait = 0 if finding.severity == "critical" else CONCERNS[finding.kind].lasting
        if not own.told and now - own.first_seen >= wait:
            own.text, own.told = finding.text, file
            word, tone = finding.severity.capitalize(), _TONES[finding.severity]
            notices.outbox.append(_message(word, own, finding.text, tone, file))
    for key in [key for key in known if key not in found]:
        own, status = known[key], by_name.get(key[0])
        own.gone_since = own.gone_since or now
        # Nor does a finding that comes and goes send a message each time.
        hold = min(CONCERNS[own.subject[0]].held_for, min(config.model(own.model).windows))
        if own.told and status and now - own.gone_since < hold:
            continue
        del known[key]
        if own.told:
            file = config.model(own.model).alerts.notify or own.told
            body = " ".join(_ending(own, status))
            notices.outbox.append(_message("Ended", own, body, "success", file))
    notices.open = list(known.values())


def _ending(own: OpenFinding, status: Status | None) -> Iterator[str]:
    yield "This has ended:" if status else "The model is no longer monitored here. It had:"
    yield own.text or ""
    if status and status.findings:
        yield f"Still found: {status.findings[0].text}"


def _message(word: str, own: OpenFinding, body: str, tone: str, file: str) -> Message:
    title = f"{word}: {own.model}: {own.subject[0].replace('_', ' ')}"
    title, body = (printable(each).translate(_INERT) for each in (title, body))
    return Message(title, body, tone, file)
