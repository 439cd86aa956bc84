"""The words of a notification. Each function gives one message for each file of receivers."""

from collections.abc import Sequence
from urllib.parse import urlencode

from msgspec.structs import replace

from monitor.outputs.terminal.cells import printable
from monitor.report.concerns import EVERY_CONCERN
from monitor.report.overview import Status
from monitor.report.schema import Subject
from monitor.storage.notices import Message, OpenFinding

_TONES = {"Critical": "failure", "Warning": "warning", "Unknown": "warning", "Ended": "success"}
# In a chat, these would let a model's or a segment's name make a link, or call everyone.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\u200b"})

_Told = Sequence[OpenFinding]


def started(model: str, subject: Subject, told: _Told, files: list[str]) -> list[Message]:
    word = EVERY_CONCERN[subject.kind].severity.capitalize()
    return _messages(word, model, subject, _texts(told), files)


def lost_from_sight(model: str, subject: Subject, told: _Told, files: list[str]) -> list[Message]:
    body = f"This can no longer be measured, and may still hold: {_texts(told)}"
    return _messages("Unknown", model, subject, f"{body} The reason: {told[0].unmeasured}.", files)


def ended(
    model: str, subject: Subject, told: _Told, status: Status | None, files: list[str]
) -> list[Message]:
    lead = "This has ended:" if status else "The model is no longer monitored here. It had:"
    if status and (version := status.withdrawn.get(subject)):
        lead = f"This has ended, now that version {version} no longer serves:"
    body = f"{lead} {_texts(told)}"
    if status and status.findings:
        body += f" Still found: {status.findings[0].text}"
    return _messages("Ended", model, subject, body, files)


def linked(messages: list[Message], page: str, model: str | None, told: _Told) -> list[Message]:
    """With a last line that opens the page on the finding's model, class and window."""
    if model:
        subject = Subject(*told[0].subject)
        view = {"model": model, "class": subject.class_name, "window": subject.window}
        page += "#" + urlencode({key: value for key, value in view.items() if value})
    return [replace(each, body=f"{each.body}\n{page}") for each in messages]


def _texts(told: _Told) -> str:
    return " ".join(each.text or "" for each in told)


def _messages(word: str, model: str, subject: Subject, body: str, to: list[str]) -> list[Message]:
    title = f"{word}: {model or subject.source}: {subject.kind.replace('_', ' ')}"
    if subject.class_name:
        title += f" for class {subject.class_name}"
    if subject.segment:
        title += f" in {subject.segment} = {subject.value}"
    title, body = (printable(each).translate(_INERT) for each in (title, body))
    return [Message(title, body, _TONES[word], file) for file in to]
