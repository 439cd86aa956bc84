import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.clock import EPOCH
from monitor.inputs.decode.times import TimeReader

ZONE = ZoneInfo("America/New_York")


@pytest.mark.parametrize("seed", range(5))
def test_a_column_of_iso_times_is_read_as_python_reads_each(seed):
    pick = random.Random(seed)
    texts = []
    for _ in range(2000):
        moment = datetime(2026, 3, 1) + timedelta(seconds=pick.randrange(300 * 86400))
        digits = "".join(pick.choices("0123456789", k=pick.choice([0, 1, 3, 6, 9])))
        zone = pick.choice(["", "Z", "+00:00", "-03:30", "+0545"])
        texts.append(moment.isoformat(pick.choice("T ")) + "." * bool(digits) + digits + zone)
    moments = (datetime.fromisoformat(text) for text in texts)
    expected = [
        (m.replace(tzinfo=m.tzinfo or ZONE) - EPOCH) // timedelta(milliseconds=1) for m in moments
    ]
    assert TimeReader(ZONE).milliseconds(texts).tolist() == expected


@pytest.mark.parametrize(
    "bad",
    [
        "2026-03-05T14:61:00Z",
        "2026-13-05T14:30:00Z",
        "2026-03-05T14:30:00Z" + " " * 30 + "x",
        "2026-03-05T14:30:00ü",
        ["2026-03-05T14:30:00Z"],
    ],
)
def test_one_bad_time_spoils_no_other(bad):
    good, other = TimeReader(ZONE).milliseconds(["2026-03-05T14:30:15.25Z", bad])
    assert (good, np.isnan(other)) == (1772721015250, True)
