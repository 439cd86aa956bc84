"""The URLs that `alerts.notify` names. They are secrets, so each goes by its file and line."""

import logging
import time
from hashlib import sha256
from pathlib import Path

from monitor.config import Config
from monitor.errors import ConfigError
from monitor.logs import log
from monitor.storage.notices import Message

_FIRST_RETRY_SECONDS, _SLOWEST_RETRY_SECONDS = 1, 60


class Receiver:
    def __init__(self, url: str, place: str) -> None:
        try:
            import apprise
        except ImportError:
            raise ConfigError(
                "alerts.notify: needs Apprise; install threshold-monitor with its extra, as in "
                'pip install ".[notify]"'
            ) from None
        # Its messages quote URLs.
        logging.getLogger("apprise").disabled = True
        self._service = apprise.Apprise()
        if not self._service.add(url) or len(self._service) != 1:
            raise ConfigError(
                f"alerts.notify: {place}: is not one URL that Apprise can use. Write one to a "
                "line, such as json://host/path for a webhook; `apprise --dry-run -vv -b x URL` "
                "says what is wrong"
            )
        self.digest, self._place = sha256(url.encode()).hexdigest()[:16], place
        self._pause, self._next_try = _FIRST_RETRY_SECONDS, 0.0

    def send(self, message: Message) -> bool:
        """After a failure, it refuses for a while without trying."""
        if time.monotonic() < self._next_try:
            return False
        if self._service.notify(message.body, message.title, message.tone, body_format="text"):
            self._pause = _FIRST_RETRY_SECONDS
            return True
        log.warning("a notification was not delivered, and will be tried again", source=self._place)
        self._next_try = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, _SLOWEST_RETRY_SECONDS)
        return False


Receivers = dict[str, list[Receiver]]


def read_receivers(config: Config) -> Receivers:
    """By file, since each model may name its own."""
    files = {each.alerts.notify for each in config.all_settings}
    return {file: _read(file) for file in files if file}


def _read(file: str) -> list[Receiver]:
    try:
        lines = Path(file).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        # Someone who put the URL itself in the setting must not find it in a log.
        if ":/" in file.removeprefix(Path(file).drive):
            raise ConfigError("alerts.notify: put the URL in a file, and name that file") from None
        raise ConfigError(f"alerts.notify: cannot read {file}: {cause}") from None
    numbers = {url: n for n, url in enumerate(map(str.strip, lines), 1) if url[:1] not in "#"}
    if not numbers:
        raise ConfigError(f"alerts.notify: {file} has no URL; write one to a line")
    return [Receiver(url, f"{file}, line {number}") for url, number in numbers.items()]
