"""A multiclass model's report, from those of its classes."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from monitor.views import Json

AVERAGED = ("recall", "precision", "f1", "roc_auc", "average_precision")


def multiclass_report(classes: Json, order: Sequence[str]) -> Json:
    classes = {name: classes[name] for name in order if name in classes}
    reports = list(classes.values())
    alarms = [each | {"class": name} for name in classes for each in classes[name]["alarms"]]
    # Each class settles by its own misses, so the least settled one speaks for the model.
    least_settled = min(reports, key=lambda each: each["settled"] or "")
    return {
        "alarm": next((each for each in alarms if each["cleared"] is None), None),
        **{
            key: least_settled[key]
            for key in ("window", "predictions", "labelled", "threshold", "settled")
        },
        "provisional": any(each["provisional"] for each in reports),
        "macro": {key: _mean([each[key] for each in reports]) for key in AVERAGED},
        "micro": _micro(reports),
        "classes": classes,
        "alarms": alarms,
    }


def class_title(model: str, class_name: str | None) -> str:
    return f"{model}, class {class_name}" if class_name else model


def each_class(models: Json) -> Iterator[tuple[str, Json]]:
    """Every two-class report among the models, with a title for it."""
    for name, model in models.items():
        for class_name, each in model.get("classes", {None: model}).items():
            yield class_title(name, class_name), each


def _mean(values: list[float | None]) -> float | None:
    """Absent if any class's is, since leaving a class out would move the mean."""
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def _micro(reports: list[Json]) -> Json:
    cells = {
        cell: sum(each["confusion"][cell] for each in reports) for cell in reports[0]["confusion"]
    }
    tp, fp, fn = cells["tp"], cells["fp"], cells["fn"]

    def ratio(key: str, top: float, bottom: float, *own_cells: str) -> float | None:
        # A class's ratio that is absent although it has a denominator was being held back.
        held_back = any(
            each[key] is None and any(map(each["confusion"].get, own_cells)) for each in reports
        )
        return None if held_back or not bottom else top / bottom

    return {
        "confusion": cells,
        "recall": ratio("recall", tp, tp + fn, "tp", "fn"),
        "precision": ratio("precision", tp, tp + fp, "tp", "fp"),
        "f1": ratio("f1", 2 * tp, 2 * tp + fp + fn, "tp", "fp", "fn"),
    }
