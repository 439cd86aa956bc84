"""Joins two CSV files with pandas, runs NannyML or Evidently, and prints the confusion matrix."""

import json
import os
import sys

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


tool, predictions, labels = sys.argv[1:]
joined = pd.read_csv(predictions).merge(pd.read_csv(labels, usecols=["id", "label"]), on="id")
joined["time"] = pd.to_datetime(joined["time"], unit="s")
joined["flagged"] = (joined["score"] >= 0.5).astype(int)
print(json.dumps({"NannyML": with_nannyml, "Evidently": with_evidently}[tool](joined)))
