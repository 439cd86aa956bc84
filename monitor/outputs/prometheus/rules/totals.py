"""Recording rules that give a monitor's replicas one set of numbers."""

from collections.abc import Iterator

from monitor.config import Config, ModelSettings
from monitor.domain.ratios import Z_95
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.comparisons import comparison_records
from monitor.outputs.prometheus.rules.promql import (
    MODEL,
    MONITOR,
    POINT,
    WINDOW,
    Rule,
    cells,
    identity,
    per_model,
    quote,
    record,
)

# Looks back, because a scrape from before a rebalance ended can still be the latest.
LATELY_PARTIAL = f"max_over_time({r.PARTIAL}[5m]) == 1"
UNLESS_PARTIAL = f"unless on ({MONITOR}) {LATELY_PARTIAL}"

_THRESHOLD = identity(m.BASELINE_CONFUSION, "cell")


def verdict_records(config: Config) -> Iterator[Rule]:
    yield _partial()
    yield from _settings(config)
    # A restarting replica's alarm stands for a while, but not as long as LATELY_PARTIAL.
    for name, alarm in (
        (r.FINDING, m.FINDING),
        (r.ALARM, m.ALARM),
        (r.SEGMENT_ALARM, m.SEGMENT_ALARM),
        (r.PRECISION_ALARM, m.PRECISION_ALARM),
    ):
        yield record(
            name, f"max by ({identity(alarm)}) (last_over_time({alarm}[4m]))", UNLESS_PARTIAL
        )
    for name, combined, evidence in (
        (r.DROP_LEVEL, "avg", m.DROP_LEVEL),
        (r.DROP_START, "min", m.DROP_START),
        (r.DROP_MOSTLY_IN, "group", m.DROP_MOSTLY_IN),
        (r.DROP_RELEASE, "group", m.DROP_RELEASE),
    ):
        yield record(name, f"{combined} by ({identity(evidence)}) (last_over_time({evidence}[4m]))")


def total_records() -> Iterator[Rule]:
    yield record(r.CONFUSION, f"sum by ({identity(m.CONFUSION)}) ({m.CONFUSION})")
    yield _ratio(r.RECALL, m.RECALL, m.CONFUSION, "tp", "fn")
    yield _ratio(r.PRECISION, m.PRECISION, m.CONFUSION, "tp", "fp")
    yield _ratio(r.SPECIFICITY, m.SPECIFICITY, m.CONFUSION, "tn", "fp")
    yield from _wilson(r.RECALL_BOUND, m.RECALL_BOUND, r.RECALL, "tp|fn")
    yield from _wilson(r.PRECISION_BOUND, m.PRECISION_BOUND, r.PRECISION, "tp|fp")
    yield from _baseline()
    yield from _drift()


def further_records() -> Iterator[Rule]:
    """Those that no alert reads."""
    yield record(r.SETTLED, f"min by ({identity(m.SETTLED)}) ({m.SETTLED})")
    yield _ratio(r.SEGMENT_RECALL, m.SEGMENT_RECALL, m.SEGMENT_CONFUSION, "tp", "fn")
    yield _ratio(r.SEGMENT_PRECISION, m.SEGMENT_PRECISION, m.SEGMENT_CONFUSION, "tp", "fp")
    yield _ratio(r.AMOUNT_RECALL, m.AMOUNT_RECALL, m.AMOUNT_CONFUSION, "tp", "fn")
    yield _ratio(r.AMOUNT_PRECISION, m.AMOUNT_PRECISION, m.AMOUNT_CONFUSION, "tp", "fp")
    yield record(r.CLASS_MATRIX, f"sum by ({identity(m.CLASS_MATRIX)}) ({m.CLASS_MATRIX})")
    yield from comparison_records()
    yield record(r.LAST_LABEL, f"max by ({MODEL}) ({m.LAST_LABEL})")


def _partial() -> Rule:
    partitions = f"max by ({MONITOR}) ({m.KAFKA_PARTITIONS})"
    ready_once = f"sum by ({identity(m.KAFKA_READY)}) ({m.KAFKA_READY}) == 1"
    return record(
        r.PARTIAL,
        f"({partitions} != bool count by ({MONITOR}) ({ready_once}))",
        f"or group by ({MONITOR}) ({m.KAFKA_PARTITIONS})",
        f"or 0 * group by ({MONITOR}) ({m.BUILD})",
    )


def _settings(config: Config) -> Iterator[Rule]:
    def main_window(models: str, own: ModelSettings) -> str:
        window = quote(own.main_window)
        return f'label_replace(group by ({MODEL}) ({models}), "window", {window}, "", "")'

    def floor(models: str, own: ModelSettings) -> str | None:
        level = own.alerts.recall_floor
        return f"{level} * group by ({MODEL}) ({models})" if level else None

    exported = m.OPERATING_THRESHOLD
    yield record(r.OPERATING_THRESHOLD, f"group by ({identity(exported)}) ({exported})")
    yield record(r.MAIN_WINDOW, per_model(config, r.OPERATING_THRESHOLD, main_window))
    if floors := per_model(config, r.OPERATING_THRESHOLD, floor):
        yield record(r.FLOOR, floors)


def _ratio(name: str, exported: m.Metric, matrix: m.Metric, right: str, wrong: str) -> Rule:
    by, both = identity(exported), f"{right}|{wrong}"
    return record(
        name,
        f'sum by ({by}) ({matrix}{{cell="{right}"}})',
        f'/ (sum by ({by}) ({matrix}{{cell=~"{both}"}}) > 0)',
        _unless_withheld(exported, both, matrix),
    )


def _unless_withheld(exported: m.Metric, counted: str, matrix: m.Metric = m.CONFUSION) -> str:
    """A replica with cases to count that leaves a number out has a reason, which taints the sum."""
    extra = ", ".join(label for label in exported.labels if label not in matrix.labels)
    unless = f"unless ignoring ({extra})" if extra else "unless"
    return (
        f"unless on ({identity(matrix, 'cell')})\n"
        f"  ({cells(matrix, counted)} > 0 {unless} {exported})"
    )


def _wilson(name: str, exported: m.Metric, recorded: str, counted: str) -> Iterator[Rule]:
    seen, z_squared = cells(r.CONFUSION, counted), f"{Z_95**2:.12g}"
    for bound, sign, clamp, widest in (
        ("lower", "-", "clamp_min({}, 0)", "min"),
        ("upper", "+", "clamp_max({}, 1)", "max"),
    ):
        total, share = seen, recorded
        if (exported, bound) == (m.RECALL_BOUND, "lower"):
            total = f"({seen} + (sum by ({POINT}) ({m.MISSES_TO_COME}) or 0 * {recorded}))"
            share = f"({recorded} * {seen} / {total})"
        edge = (
            f"(\n  {share} * {total} + {z_squared} / 2\n"
            f"  {sign} sqrt({z_squared} * ({share} * (1 - {share}) * {total} + {z_squared} / 4))\n"
            f") / ({total} + {z_squared})"
        )
        rule = record(
            name,
            # Weighted cells do not say how many rows they rest on, so the replicas' own bounds do.
            f'(({widest} by ({POINT}) ({exported}{{bound="{bound}"}})',
            f"  and on ({WINDOW}) {m.WEIGHTED} == 1)",
            f"or {clamp.format(edge)})",
            _unless_withheld(exported, counted),
        )
        yield rule | {"labels": {"bound": bound}}


def _baseline() -> Iterator[Rule]:
    summed = r.BASELINE_CONFUSION
    yield record(summed, f"sum by ({identity(m.BASELINE_CONFUSION)}) ({m.BASELINE_CONFUSION})")
    # The baseline's ratios are not exported. The drift that is built on each one vouches for it.
    for name, counted, vouched in (
        (r.BASELINE_RECALL, "tp|fn", f"and on ({MODEL}) {m.PPV_DRIFT_PART}"),
        (r.BASELINE_PRECISION, "tp|fp", f"and on ({_THRESHOLD}) {m.PPV_DRIFT}"),
    ):
        yield record(name, cells(summed, "tp"), f"/ ({cells(summed, counted)} > 0)", vouched)


def _drift() -> Iterator[Rule]:
    def with_baseline(operator: str, series: str) -> str:
        return f"{operator} on ({_THRESHOLD}) group_left () {series}"

    less_baseline = with_baseline("-", r.BASELINE_PRECISION)
    yield record(r.PPV_DRIFT, r.PRECISION, less_baseline, _unless_withheld(m.PPV_DRIFT, "tp|fp"))

    # What the window's positives and negatives would have given at the baseline's error rates.
    false_rate = f"({cells(r.BASELINE_CONFUSION, 'fp')} / {cells(r.BASELINE_CONFUSION, 'fp|tn')})"
    hits = f"{cells(r.CONFUSION, 'tp|fn')} {with_baseline('*', r.BASELINE_RECALL)}"
    false_flags = f"{cells(r.CONFUSION, 'fp|tn')} {with_baseline('*', false_rate)}"
    yield record(
        r.PPV_DRIFT_PART,
        f"({hits})",
        f"/ ({hits}",
        f"  + {false_flags} > 0)",
        less_baseline,
        f"and {r.PPV_DRIFT}",
        _unless_withheld(m.PPV_DRIFT_PART, "tp|fp|fn|tn"),
    ) | {"labels": {"cause": "prevalence"}}
    yield record(
        r.PPV_DRIFT_PART, f'{r.PPV_DRIFT} - on ({POINT}) {r.PPV_DRIFT_PART}{{cause="prevalence"}}'
    ) | {"labels": {"cause": "classifier"}}
