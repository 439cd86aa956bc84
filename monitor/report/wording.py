"""Numbers and times, as they stand in a sentence."""

from datetime import datetime
from zoneinfo import ZoneInfo

from monitor.clock import DAY, HOUR, MINUTE, SECOND
from monitor.report.schema import Moment

_MOST_DECIMALS = 4


def percents(*shares: float) -> list[str]:
    """With as few decimals as keep the shares apart from each other, and from none and all."""
    distinct = {0.0, 1.0, *shares}
    enough = (
        places
        for places in range(_MOST_DECIMALS)
        if len({f"{each:.{places}%}" for each in distinct}) == len(distinct)
    )
    places = next(enough, _MOST_DECIMALS)
    return [f"{each:.{places}%}" for each in shares]


def moment(when: Moment, timezone: str) -> str:
    if isinstance(when, int):
        return f"row {when:,}"
    return f"{datetime.fromisoformat(when).astimezone(ZoneInfo(timezone)):%Y-%m-%d %H:%M %Z}"


def duration(length: int) -> str:
    units = (DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")
    size, unit = next((each for each in units if length >= 2 * each[0]), (SECOND, "seconds"))
    return f"{round(length / size)} {unit}"


def several(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def window(name: str, is_latest: bool) -> str:
    """A window by count has a name like `200 labels`."""
    return f"the latest {name}" if " " in name else f"the {'latest ' * is_latest}{name} window"


def sample(share: float) -> str:
    return f"`sample` is on, so every count is of about {100 * share:g}% of the ids"
