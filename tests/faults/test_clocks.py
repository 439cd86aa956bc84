import pytest

from monitor.clock import DAY, HOUR, MINUTE, SECOND, SteadyClock
from tests.support.inprocess import START, Monitor
from tests.support.rows import TEXTBOOK, cells, labelled
from tests.support.served import COMMAND


class Machine:
    def __init__(self):
        self.elapsed = self.error = 0
        self.clock = SteadyClock(lambda: START + self.elapsed + self.error, lambda: self.elapsed)

    def after(self, elapsed, error):
        self.elapsed, self.error = self.elapsed + elapsed, error
        return self.clock() - START


@pytest.mark.parametrize("error", [365 * DAY, -365 * DAY])
def test_a_jump_is_ignored_for_an_hour_and_then_believed(error):
    machine = Machine()
    assert [machine.after(MINUTE, each) for each in (error, error, 0)] == [
        MINUTE,
        2 * MINUTE,
        3 * MINUTE,
    ]
    assert machine.after(0, error) == 3 * MINUTE
    assert machine.after(HOUR, error) == 63 * MINUTE + error


def test_a_small_step_back_holds_the_clock_so_that_a_later_label_still_wins():
    machine = Machine()
    assert [
        machine.after(SECOND, error) for error in (0, -2 * SECOND, -2 * SECOND, -2 * SECOND)
    ] == [SECOND, SECOND, SECOND, 2 * SECOND]


def test_counts_come_back_with_a_clock_that_was_set_back(tmp_path):
    monitor = Monitor(tmp_path)
    monitor.predict(labelled(TEXTBOOK))
    monitor.now -= 3 * DAY
    monitor.crash_and_restart()
    monitor.wait(MINUTE)
    assert monitor.report()["confusion"] == cells()
    monitor.wait(3 * DAY)
    assert monitor.report()["confusion"] == TEXTBOOK


def test_a_start_with_the_clock_a_year_ahead_loses_nothing(serve):
    rows = labelled(TEXTBOOK)
    served = serve()
    served.predict([row | {"label": None} for row in rows])
    served.stop()
    ahead = f"import time; t = time.time_ns; time.time_ns = lambda: t() + {365 * DAY * 10**6}"
    served = serve(launcher=[COMMAND[0], "-c", f"{ahead}; import monitor.__main__"])
    assert served.logged("over a day has passed")
    served.scrape()
    served.stop()
    served = serve()
    served.label(rows)
    assert served.scrape().cells(window="1h", threshold="0.5") == TEXTBOOK


def test_a_held_wrong_clock_assumes_no_negatives_and_leaves_the_alarm_working(tmp_path):
    monitor = Monitor(tmp_path, labels={"assume_negative_after": "7d"})
    monitor.predict({"id": "first", "score": 0.9})
    monitor.engine.hold_expiry(True)
    monitor.wait(365 * DAY)
    monitor.predict({"id": "stamped wrongly", "score": 0.9})
    monitor.engine.checkpoint()
    monitor.now = START + HOUR
    monitor.crash_and_restart()
    assert monitor.report()["confusion"] == cells()
    for hour in range(78):
        monitor.predict(labelled(cells(tp=45, fn=5 if hour < 54 else 45), f"{hour}-"))
        monitor.wait(HOUR)
    assert monitor.report()["alarm"]
