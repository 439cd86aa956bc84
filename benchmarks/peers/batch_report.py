"""Joins two files with pandas, runs NannyML or Evidently, and prints the confusion matrix.

Given one Parquet file of joined rows, it times the tool alone, with the frame already in memory.
"""

import json
import os
import sys
import time

# Neither tool may report its use.
os.environ |= {
    "DO_NOT_TRACK": "1",
    "NML_DISABLE_USAGE_LOGGING": "1",
    "EVIDENTLY_DISABLE_TELEMETRY": "1",
}

import pandas as pd

NAMES = {
    "tp": "true_positive",
    "fp": "false_positive",
    "fn": "false_negative",
    "tn": "true_negative",
}


def with_nannyml(rows):
    import nannyml

    calculator = nannyml.PerformanceCalculator(
        metrics=["recall", "precision", "roc_auc", "confusion_matrix"],
        y_true="label",
        y_pred="flagged",
        y_pred_proba="score",
        problem_type="classification_binary",
        timestamp_column_name="time",
        chunk_period="D",
    )
    calculator.fit(rows.head(len(rows) // 10))
    days = calculator.calculate(rows).filter(period="analysis").to_df()
    return {cell: int(days[name, "value"].sum()) for cell, name in NAMES.items()}


def with_evidently(rows):
    from evidently.legacy.metrics import ClassificationConfusionMatrix, ClassificationQualityMetric
    from evidently.legacy.pipeline.column_mapping import ColumnMapping
    from evidently.legacy.report import Report

    report = Report([ClassificationConfusionMatrix(), ClassificationQualityMetric()])
    mapping = ColumnMapping(target="label", prediction="score")
    report.run(current_data=rows[["label", "score"]], reference_data=None, column_mapping=mapping)
    (tn, fp), (fn, tp) = report.as_dict()["metrics"][0]["result"]["current_matrix"]["values"]
    return {"tp": tp, "fp": fp, "fn": fn, "tn": tn}


def confusion(tool, rows):
    rows = rows.assign(flagged=(rows["score"] >= 0.5).astype(int))
    return {"NannyML": with_nannyml, "Evidently": with_evidently}[tool](rows)


def from_files(tool, predictions, labels):
    wanted = ["id", "label"]
    if predictions.endswith(".csv"):
        sides = pd.read_csv(predictions), pd.read_csv(labels, usecols=wanted)
    else:
        sides = pd.read_parquet(predictions), pd.read_parquet(labels, columns=wanted)
    joined = pd.merge(*sides, on="id")
    joined["time"] = pd.to_datetime(joined["time"], unit="s")
    return confusion(tool, joined)


def in_memory(tool, path):
    """The least of three runs, so that the imports are left out."""
    rows, walls, cpus = pd.read_parquet(path), [], []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        found = confusion(tool, rows)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return min(walls), min(cpus), found


tool, *paths = sys.argv[1:]
print(json.dumps((from_files if len(paths) == 2 else in_memory)(tool, *paths)))
