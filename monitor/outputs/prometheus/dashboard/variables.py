"""The pickers, and the selectors that follow them."""

from monitor.config import Config
from monitor.outputs.prometheus import catalog as m
from monitor.outputs.prometheus.dashboard.widgets import DATA_SOURCE, Json
from monitor.outputs.prometheus.rules import recorded as r
from monitor.outputs.prometheus.rules.promql import MONITOR_LABELS

# None of Grafana's formats escapes both quotes and backslashes for PromQL, so values go unescaped
# into raw strings. A backtick would end one, and Grafana cannot parse a picker's query that has a
# line break, so values with either are not offered.
_SAFE_VALUES = r"/^[^`\n\r\u2028\u2029]*$/"
_ON_TIME_RANGE_CHANGE = 2
_AS_RETURNED, _ALPHABETICAL = 0, 1


def _chosen(*labels: str) -> str:
    return ", ".join(f"{label}=`${{{label}:raw}}`" for label in labels)


MONITOR = _chosen(*MONITOR_LABELS)
MODEL = f"{MONITOR}, {_chosen('model', 'class')}"
WINDOW = f"{MODEL}, {_chosen('window')}"
EVERY_CLASS = f"{MONITOR}, {_chosen('model', 'window')}"
THRESHOLD = f"{MODEL}, {_chosen('threshold')}"
POINT = f"{WINDOW}, {_chosen('threshold')}"


def variables(config: Config) -> list[Json]:
    source = {"name": "datasource", "label": "Data source", "type": "datasource"}
    # The job comes first: every target has one, while the other labels may be absent.
    monitor = MONITOR_LABELS[::-1]
    # An idle monitor has only the first of these, and backfilled history only the second.
    either = f'__name__=~"{m.BUILD}|{m.OPERATING_THRESHOLD}"'
    main_window = {"text": config.main_window, "value": config.main_window}
    return [
        source | {"query": "prometheus"},
        *(
            _values(label, "", f"{either}, {_chosen(*monitor[:n])}".rstrip(", "))
            for n, label in enumerate(monitor)
        ),
        _values("model", m.OPERATING_THRESHOLD, MONITOR),
        _values("class", m.OPERATING_THRESHOLD, f"{MONITOR}, {_chosen('model')}"),
        _default_first("window", r.MAIN_WINDOW, m.PROVISIONAL, MODEL) | {"current": main_window},
        _default_first("threshold", m.OPERATING_THRESHOLD, m.CONFUSION, MODEL),
    ]


def _values(label: str, metric: m.Metric | str, chosen: str) -> Json:
    query = f"label_values({metric}{{{chosen}}}, {label})"
    return _picker(label, query, _SAFE_VALUES, _ALPHABETICAL)


def _default_first(label: str, default: object, every: m.Metric, chosen: str) -> Json:
    """Grafana falls back on the first option, and `or` lists its left side first."""
    # query_result asks only about the end of the time range, when the monitor may be down.
    earlier = (f"last_over_time({each}{{{chosen}}}[$__range])" for each in (default, every))
    in_order = (f"{default}{{{chosen}}}", *earlier)
    options = " or ".join(f"group by ({label}) ({each})" for each in in_order)
    return _picker(label, f"query_result({options})", f'/{label}="([^"]+)"/', _AS_RETURNED)


def _picker(label: str, query: str, regex: str, sort: int) -> Json:
    return {
        "name": label,
        "label": label.capitalize(),
        "type": "query",
        "datasource": DATA_SOURCE,
        "query": query,
        "regex": regex,
        "sort": sort,
        "refresh": _ON_TIME_RANGE_CHANGE,
        "allowCustomValue": False,
    }
