"""Alerts about the monitor itself and its sources."""

from collections.abc import Iterator

from monitor.clock import MINUTE, SECOND
from monitor.config import Config
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules.promql import MONITOR, Rule, alert, identity
from monitor.outputs.prometheus.rules.totals import LATELY_PARTIAL
from monitor.report.concerns import LONGEST_LAG, SOURCE_DOWN, SOURCE_LAGGING, UNMATCHED


def health_alerts(config: Config) -> Iterator[Rule]:
    yield from _process()
    yield from _events()
    yield from _sources()
    if config.kafka:
        yield from _kafka()


def _process() -> Iterator[Rule]:
    # No job is named: a monitor is any target that has exported the build metric.
    # Where the target has a label `version`, Prometheus renames the monitor's.
    failing = f"up == 0 and ignoring (version, exported_version) last_over_time({m.BUILD}[7d])"
    yield alert(
        "ThresholdMonitorDown",
        "critical",
        failing,
        lasting="5m",
        summary="Monitor {instance} is down.",
        description="Prometheus cannot scrape it, so a recall drop would go unseen.",
    )
    yield alert(
        "ThresholdMonitorAbsent",
        "critical",
        f"group by ({MONITOR}) (last_over_time({m.BUILD}[1d]))",
        f"unless on ({MONITOR}) ({m.BUILD} or ({failing}))",
        lasting="10m",
        summary="Monitor {job} has disappeared.",
        description="It was scraped within the last day, and now no replica answers.",
    )
    yield alert(
        "ThresholdMonitorReloadFailed",
        "warning",
        f"{m.RELOAD_OK} == 0",
        lasting="5m",
        summary="Monitor {instance} could not reload its configuration.",
        description="The earlier one is still in use, and a restart may fail. The log says why.",
    )
    yield alert(
        "ThresholdMonitorLedgerNearlyFull",
        "warning",
        f"{m.TRACKED} / {m.CAPACITY} > 0.9",
        lasting="15m",
        summary="Monitor {instance} is nearly full.",
        description="It tracks {percent} of limits.tracked_ids. At the limit it refuses new ids.",
    )


def _events() -> Iterator[Rule]:
    def count(matchers: str, period: str) -> str:
        return (
            f"sum by ({identity(m.EVENTS, 'fate')}) (increase({m.EVENTS}{{{matchers}}}[{period}]))"
        )

    yield alert(
        "ThresholdMonitorEventsRejected",
        "warning",
        count('fate="rejected"', "1h"),
        "/ " + count('fate=~"accepted|rejected"', "1h") + " > 0.01",
        lasting="15m",
        summary="Monitor {job} is rejecting events of kind {kind}.",
        description=f"It rejected {{percent}} of them in the last hour. {m.REJECTED} says why.",
    )
    unmatched = count('kind="label", fate="unmatched"', "1d")
    yield alert(
        UNMATCHED.alert,
        UNMATCHED.severity,
        f"""label_replace(max by ({MONITOR}) ({m.UNMATCHED}), "kind", "label", "", "")""",
        f"or ({unmatched} >= 10)",
        "/ clamp_min(" + count('kind="label", fate="accepted"', "1d") + ", 1) > 0.05",
        lasting=f"{UNMATCHED.lasting // MINUTE}m",
        summary="Labels sent to monitor {job} are finding no prediction.",
        description="They come to {percent} of the latest. The monitor's page may say why.",
    )


def _sources() -> Iterator[Rule]:
    yield alert(
        SOURCE_DOWN.alert,
        SOURCE_DOWN.severity,
        f"{m.SOURCE_UP} == 0",
        lasting=f"{SOURCE_DOWN.lasting // MINUTE}m",
        summary="Monitor {instance} cannot read source {source}.",
        description="Nothing from it is being counted. The log says why.",
    )
    yield alert(
        SOURCE_LAGGING.alert,
        SOURCE_LAGGING.severity,
        f"max by ({identity(m.SOURCE_LAG)}) ({m.SOURCE_LAG}) > {LONGEST_LAG // SECOND}",
        lasting=f"{SOURCE_LAGGING.lasting // MINUTE}m",
        summary="Monitor {job} is behind on source {source}.",
        description="It is {duration} behind, and so are its windows and its alarm.",
    )


def _kafka() -> Iterator[Rule]:
    def rose(counter: m.Metric) -> str:
        # increase() cannot see a series that is already above 0 at its first scrape.
        return (
            f"group by ({identity(counter, 'partition')}) (\n"
            f"  increase({counter}[1h]) > 0\n"
            f"  or ({counter} > 0 unless last_over_time({counter}[1d] offset 1h))\n)"
        )

    yield alert(
        "ThresholdMonitorTotalsPartial",
        "critical",
        LATELY_PARTIAL,
        lasting="20m",
        summary="Monitor {job} is not counting every Kafka partition exactly once.",
        description="Its totals are partial, and its recall alerts are on hold.",
    )
    behind = f"sum by ({identity(m.KAFKA_LAG, 'partition')}) ({m.KAFKA_LAG}%s)"
    yield alert(
        "ThresholdMonitorKafkaLagGrowing",
        "warning",
        f"{behind % ''} > 10000",
        f"> {behind % ' offset 15m'}",
        lasting="30m",
        summary="Monitor {job} is not keeping up with topic {topic}.",
        description="Its backlog keeps growing, and retention may delete messages unread.",
    )
    yield alert(
        "ThresholdMonitorKafkaMessagesLost",
        "warning",
        rose(m.KAFKA_LOST),
        summary="Monitor {job} has missed messages in topic {topic}.",
        description="Retention deleted them unread, so windows that cover the gap are incomplete.",
    )
    yield alert(
        "ThresholdMonitorKafkaKeysMisplaced",
        "warning",
        rose(m.KAFKA_MISPLACED),
        summary="The topics of monitor {job} are partitioned differently.",
        description="Labels reach the wrong replica. Give all producers one partitioner: "
        "murmur2_random matches Java's.",
    )
