"""Recording rules that compare two models over all of a monitor's replicas."""

from collections.abc import Iterator

from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.promql import Rule, identity, record

_PAIR = identity(m.RECALL_DIFFERENCE)
_OTHER_FLAGS = 'versus_flagged="true"'


def comparison_records() -> Iterator[Rule]:
    exported = m.PAIRED_CONFUSION
    yield record(r.PAIRED_CONFUSION, f"sum by ({identity(exported)}) ({exported})")
    hits, other_hits = _sum('cell="tp"'), _sum(f'cell=~"tp|fn", {_OTHER_FLAGS}')
    positives, flagged = 'cell=~"tp|fn"', 'cell=~"tp|fp"'
    for name, own, bottom, other_bottom in (
        (r.RECALL_DIFFERENCE, m.RECALL_DIFFERENCE, positives, positives),
        (r.PRECISION_DIFFERENCE, m.PRECISION_DIFFERENCE, flagged, _OTHER_FLAGS),
    ):
        on_replica = f"sum without (cell, versus_flagged) ({exported}{{{bottom}}})"
        yield record(
            name,
            f"{hits} / ({_sum(bottom)} > 0)",
            f"- {other_hits} / ({_sum(other_bottom)} > 0)",
            # A replica that has cases and gives no difference has a reason, which taints the sum.
            f"unless on ({_PAIR}) ({on_replica} > 0 unless {own})",
        )


def _sum(chosen: str) -> str:
    return f"sum by ({_PAIR}) ({r.PAIRED_CONFUSION}{{{chosen}}})"
