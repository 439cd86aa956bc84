"""What has been said about findings, and what is still to be sent. It holds no id or secret."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from monitor.logs import log
from monitor.storage.columns import sync_folder


class OpenFinding(Struct):
    model: str
    # Its kind, and then what else sets it apart.
    subject: tuple[str, ...]
    first_seen: int
    # Once its start is announced: in what words, and to which file's receivers.
    text: str | None = None
    told: str | None = None
    gone_since: int | None = None
    # Why it can no longer be told whether it holds.
    unmeasured: str | None = None


class Message(Struct):
    title: str
    body: str
    tone: str
    # A file of URLs, and digests of those among them that have had it.
    to: str
    delivered: list[str] = []


class Notices(Struct):
    open: list[OpenFinding] = []
    outbox: list[Message] = []


class NoticeFile:
    """Trouble with it is logged and passed over: a repeated message is better than none."""

    def __init__(self, folder: Path) -> None:
        self._path, self._saved = folder / "notices.json", msgspec.json.encode(Notices())

    def load(self) -> Notices:
        try:
            self._saved = self._path.read_bytes()
            return msgspec.json.decode(self._saved, type=Notices)
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            self._note("cannot read what was notified, so open findings are sent again", error)
        return Notices()

    def save(self, notices: Notices) -> None:
        if (content := msgspec.json.encode(notices)) == self._saved:
            return
        draft = self._path.with_suffix(".new")
        try:
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
            sync_folder(self._path.parent)
            self._saved = content
        except OSError as error:
            self._note("cannot record what was notified, so a restart may repeat it", error)

    def _note(self, problem: str, error: Exception) -> None:
        log.warning(problem, file=str(self._path), error=str(error))
