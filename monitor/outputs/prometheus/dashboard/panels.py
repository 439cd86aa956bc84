"""What the dashboard shows: rows, each with lines of panels."""

from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.dashboard.variables import (
    EVERY_CLASS,
    MODEL,
    MONITOR,
    POINT,
    THRESHOLD,
    WINDOW,
)
from monitor.outputs.prometheus.dashboard.widgets import (
    SHARE,
    banded_lines,
    curves,
    flag,
    lines,
    matrix,
    stat,
)
from monitor.outputs.prometheus.rules import recorded as r

_BAND = "The band is the Wilson 95% interval: at the operating threshold, for unweighted rows."
_ABSENT = "Absent while missing labels would make it up; /v1/report says why."


def _named(query: str, label: str, value: str, source: str = "", pattern: str = "") -> str:
    return f'label_replace({query}, "{label}", "{value}", "{source}", "{pattern}")'


def _confusion() -> str:
    query = f"{r.CONFUSION}{{{POINT}}}"
    for label, value, cells in (
        ("truth", "positive", "tp|fn"),
        ("truth", "negative", "fp|tn"),
        ("decision", "flagged", "tp|fp"),
        ("decision", "not flagged", "fn|tn"),
    ):
        query = _named(query, label, value, "cell", cells)
    return query


def _trade_off() -> str:
    ratios = {"recall": r.RECALL, "precision": r.PRECISION, "specificity": r.SPECIFICITY}
    return " or ".join(
        _named(f'{each}{{{WINDOW}, threshold!="served"}}', "ratio", name)
        for name, each in ratios.items()
    )


def _alarmed_segments() -> str:
    """One line stands for the quiet values, which could be hundreds."""
    each = f"{r.SEGMENT_ALARM}{{{MODEL}}}"
    quiet = _named(_named(f"max({each})", "segment", "segment alarm"), "value", "none")
    return f"{each} == 1 or on () {quiet}"


def _rate(counter: m.Metric, by: str, chosen: str = MONITOR) -> str:
    return f"sum by ({by}) (rate({counter}{{{chosen}}}[$__rate_interval]))"


def _or_zero(query: str) -> str:
    """0 for a running monitor that has no such source, but nothing for one that is down."""
    return f"{query} or on () 0 * group({m.BUILD}{{{MONITOR}}})"


_ALARMS = [
    *(
        flag(
            f"{title} alarm",
            "The highest alarm of any replica. It does not wait for windows to settle.",
            f"max(last_over_time({series}{{{MODEL}}}[1h]))",
            off="quiet",
            on=f"{title.lower()} dropped",
            color="red",
        )
        for title, series in (
            ("Recall", r.ALARM),
            ("Segment recall", r.SEGMENT_ALARM),
            ("Precision", r.PRECISION_ALARM),
        )
    ),
    flag(
        "Flags alarm",
        "Whether far fewer predictions are flagged than usual. It needs no labels.",
        f'max(last_over_time({r.FINDING}{{{MODEL}, kind="flags_drop"}}[1h]))',
        off="quiet",
        on="flags dropped",
        color="red",
    ),
    flag(
        "Watching",
        "Whether a fall in recall would be seen on every replica. /v1/report says why not.",
        f"1 - min({m.ARMED}{{{MODEL}}})",
        off="armed",
        on="not armed",
        color="orange",
    ),
    flag(
        "Label feeds",
        "Stalled when one side's labels are silent for far longer than usual, or are partly lost.",
        f"max({m.STALLED}{{{MODEL}}})",
        off="coming",
        on="stalled",
        color="orange",
    ),
    flag(
        "Horizon",
        "Too short when labels take so near labels.horizon that slower ones are lost.",
        f"max({m.OUTRUN}{{{MODEL}}})",
        off="long enough",
        on="too short",
        color="orange",
    ),
]
_STATUS = [
    stat("Recall", _ABSENT, f"{r.RECALL}{{{POINT}}}", SHARE),
    stat("Precision", _ABSENT, f"{r.PRECISION}{{{POINT}}}", SHARE),
    stat(
        "Windows end",
        "How long ago the earliest replica's settled time was.",
        f"time() - {r.SETTLED}{{{MODEL}}}",
        "s",
    ),
    flag(
        "Window",
        "Provisional while labels slower than any seen so far could still change it.",
        f"max({m.PROVISIONAL}{{{WINDOW}}})",
        off="settled",
        on="provisional",
        color="orange",
    ),
    flag(
        "Totals",
        "Partial unless every Kafka partition is ready on exactly one replica.",
        f"{r.PARTIAL}{{{MONITOR}}}",
        off="complete",
        on="partial",
        color="orange",
    ),
]
_RATIOS = [
    banded_lines(
        "Recall over time",
        f"The share of positives that were flagged. {_BAND}",
        {
            "recall": f"{r.RECALL}{{{POINT}}}",
            "{{bound}}": f"{r.RECALL_BOUND}{{{POINT}}}",
            "baseline": f"{r.BASELINE_RECALL}{{{THRESHOLD}}}",
            "floor": f"{r.FLOOR}{{{MODEL}}} and on () {m.OPERATING_THRESHOLD}{{{THRESHOLD}}}",
        },
    ),
    banded_lines(
        "Precision over time",
        f"The share of flagged cases that were positive. {_BAND}",
        {
            "precision": f"{r.PRECISION}{{{POINT}}}",
            "{{bound}}": f"{r.PRECISION_BOUND}{{{POINT}}}",
            "baseline": f"{r.BASELINE_PRECISION}{{{THRESHOLD}}}",
        },
    ),
]
_CHANGES = [
    lines(
        "PPV drift by cause",
        "Precision minus the baseline's. At the operating threshold it is split into what the "
        "population's prevalence did and what the classifier's error rates did.",
        {"total": f"{r.PPV_DRIFT}{{{POINT}}}", "{{cause}}": f"{r.PPV_DRIFT_PART}{{{POINT}}}"},
    ),
    lines(
        "Alarms",
        "1 while an alarm is raised, and while each of this monitor's alerts fires.",
        {
            "recall alarm": f"{r.ALARM}{{{MODEL}}}",
            "{{segment}}: {{value}}": _alarmed_segments(),
            "precision alarm": f"{r.PRECISION_ALARM}{{{MODEL}}}",
            "{{alertname}}": f'max by (alertname) (ALERTS{{alertstate="firing", {MODEL}}} '
            f'or ALERTS{{alertstate="firing", model="", {MONITOR}}})',
        },
        "none",
    ),
]
_THRESHOLDS = [
    matrix("Confusion matrix", "Weighted cases in the window.", _confusion(), "truth", "decision"),
    curves(
        "Trade-off across thresholds",
        "What each exported threshold would have given in this window.",
        _trade_off(),
        "threshold",
        "ratio",
    ),
]
_SEGMENTS = [
    lines(
        f"{title} by segment",
        "At the operating threshold, for the fields listed under `segments`.",
        {"{{segment}}: {{value}}": f"{series}{{{WINDOW}}}"},
    )
    for title, series in (("Recall", r.SEGMENT_RECALL), ("Precision", r.SEGMENT_PRECISION))
]
_LABELS = [
    lines(
        "Early recall",
        "An estimate for the latest predictions, from the labels so far, and its 95% bounds.",
        {
            "estimate": f'avg({m.ESTIMATED_RECALL}{{{MODEL}, method="labels"}})',
            "lower": f'min({m.ESTIMATED_RECALL_BOUND}{{{MODEL}, bound="lower"}})',
            "upper": f'max({m.ESTIMATED_RECALL_BOUND}{{{MODEL}, bound="upper"}})',
        },
        "percentunit",
    ),
    lines(
        "Label delay",
        "The delay in use, how far back the windows end, and the latest label's age.",
        {
            "delay in use": f"max({m.LABEL_DELAY}{{{MODEL}}})",
            "windows end": f"time() - {r.SETTLED}{{{MODEL}}}",
            "latest label": f"time() - {r.LAST_LABEL}{{{MODEL}}}",
        },
        "s",
    ),
    lines(
        "Label coverage",
        "The share of the window's predictions that is labelled, on the lowest replica. "
        "Without weights, a gap between the two biases recall.",
        {
            name: f'min({m.COVERAGE}{{{WINDOW}, flagged="{flagged}"}})'
            for name, flagged in (("flagged", "true"), ("not flagged", "false"))
        },
    ),
    lines(
        "Predictions",
        "Predictions a second, as they come.",
        {"flagged: {{flagged}}": _rate(m.PREDICTIONS, "flagged", MODEL)},
        "cps",
    ),
]
_HEALTH = [
    lines(
        "Events by fate",
        "What became of predictions and labels, for all models.",
        {"{{kind}} {{fate}}": _rate(m.EVENTS, "kind, fate")},
        "cps",
    ),
    lines(
        "Ledger",
        "Tracked ids as a share of limits.tracked_ids.",
        {"{{instance}}": f"{m.TRACKED}{{{MONITOR}}} / {m.CAPACITY}{{{MONITOR}}}"},
    ),
]
_SOURCES = [
    stat(title, f"{description} 0 without such a source.", _or_zero(query), unit)
    for title, description, query, unit in (
        (
            "Sources down",
            "Followed files and Kafka sources that cannot be read.",
            f"count(min by (source) ({m.SOURCE_UP}{{{MONITOR}}}) == 0)",
            "none",
        ),
        ("Source lag", "The source furthest behind.", f"max({m.SOURCE_LAG}{{{MONITOR}}})", "s"),
        ("Kafka lag", "Messages not yet read.", f"sum({m.KAFKA_LAG}{{{MONITOR}}})", "short"),
        (
            "Partitions rebuilding",
            "Their counts are left out meanwhile.",
            f"count({m.KAFKA_READY}{{{MONITOR}}} == 0)",
            "none",
        ),
        (
            "Messages lost",
            "Deleted unread by retention, as the running replicas count them.",
            f"sum({m.KAFKA_LOST}{{{MONITOR}}})",
            "short",
        ),
        (
            "Misplaced keys",
            "Keys on different partitions in the two topics.",
            f"sum({m.KAFKA_MISPLACED}{{{MONITOR}}})",
            "short",
        ),
    )
]
_COMPARISON = [
    banded_lines(
        f"{title} against the other model",
        "For `compare_to`, on the cases that both scored. Above 0, this model wins. The band is "
        "the paired 95% interval; with several replicas, it spans all of theirs.",
        {
            "less {{versus}}": f"{difference}{{{WINDOW}}}",
            "lower": f'min({bound}{{{WINDOW}, bound="lower"}})',
            "upper": f'max({bound}{{{WINDOW}, bound="upper"}})',
        },
    )
    for title, difference, bound in (
        ("Recall", r.RECALL_DIFFERENCE, m.RECALL_DIFFERENCE_BOUND),
        ("Precision", r.PRECISION_DIFFERENCE, m.PRECISION_DIFFERENCE_BOUND),
    )
]
_MONEY = [
    lines(
        "Recall and precision by amount",
        "For fields.amount, at the operating threshold.",
        {
            "recall": f"{r.AMOUNT_RECALL}{{{WINDOW}}}",
            "precision": f"{r.AMOUNT_PRECISION}{{{WINDOW}}}",
        },
    ),
    lines(
        "Amounts",
        "The window's amounts that were caught (tp), missed (fn) and wrongly flagged (fp).",
        {"{{cell}}": f'sum by (cell) ({m.AMOUNT_CONFUSION}{{{WINDOW}, cell!="tn"}})'},
        "short",
    ),
]
_CLASSES = [
    matrix(
        "Classes against classes",
        "Weighted cases by their true class, and the class that scored highest.",
        f"{r.CLASS_MATRIX}{{{EVERY_CLASS}}}",
        "class",
        "predicted",
    )
]

ROWS = {
    "Model": [_ALARMS, _STATUS, _RATIOS, _CHANGES],
    "Thresholds": [_THRESHOLDS],
    "Segments": [_SEGMENTS],
    "Labels and traffic": [_LABELS],
    "Monitor": [_HEALTH],
    "Sources and Kafka": [_SOURCES],
}
# Empty for a model that does not use the feature, so they start folded.
FOLDED_ROWS = {"Comparison": _COMPARISON, "Money": _MONEY, "Classes": _CLASSES}
