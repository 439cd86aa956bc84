import numpy as np
import pytest
from sklearn import metrics

from monitor.clock import HOUR, SECOND
from tests.support.inprocess import Monitor
from tests.support.outside import public_file, public_rows
from tests.support.rows import cells, json_lines

PETS = ["cat", "dog", "fox"]
NOW = {"labels": {"delay": "0s"}}
CAT_TAKEN_FOR_DOG = {"cat": cells(fn=1), "dog": cells(fp=1), "fox": cells(tn=1)}


def matrices(monitor, model="default"):
    classes = monitor.report(model=model)["classes"]
    return {name: each["confusion"] for name, each in classes.items()}


def test_the_public_file_gives_scikit_learns_and_the_published_figures(cli):
    name, classes = "yardstick_hpc_cv.csv.gz", ["VF", "F", "M", "L"]
    rows = public_rows(name)
    score = np.array([[float(row[f"score_{each}"]) for each in classes] for row in rows])
    truth = np.array([[row["label"] == each for each in classes] for row in rows])
    command = f"report --predictions {public_file(name)} --classes {' '.join(classes)}"
    model = cli(f"{command} --json").models["default"]
    expected = metrics.multilabel_confusion_matrix(truth, score >= 0.5)
    assert [model["classes"][each]["confusion"] for each in classes] == [
        cells(tp, fp, fn, tn) for (tn, fp), (fn, tp) in expected
    ]
    for kind in ("macro", "micro"):
        found = [model[kind][key] for key in ("precision", "recall", "f1")]
        figures = metrics.precision_recall_fscore_support(truth, score >= 0.5, average=kind)
        assert found == pytest.approx(figures[:3])
    assert model["macro"]["average_precision"] == pytest.approx(0.623566, abs=5e-4)
    assert model["macro"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, score), abs=1e-4)
    assert (model["predictions"], model["labelled"]) == (3467, 3467)
    assert f"{model['macro']['recall']:.4f}" in cli(command).out
    hard = cli(f"{command} --field score=prediction --json").models["default"]
    assert hard["micro"]["recall"] == np.mean([row["prediction"] == row["label"] for row in rows])


@pytest.mark.parametrize(
    "scores",
    [
        {"scores": [0.2, 0.7, 0.1]},
        {"scores": {"fox": 0.1, "Dog": 0.7, "cat": 0.2}},
        {"score_cat": 0.2, "score_dog": "0.7", "score_fox": 0.1},
        {"score": [0.2, 0.7, 0.1]},
        {"score": "dog"},
        {"scores": "[0.2, 0.7, 0.1]"},
        {"score": 0.7, "score_cat": 0.2, "score_dog": 0.7, "score_fox": 0.1},
        {"score": "fox", "score_cat": 0.2, "score_dog": 0.7, "score_fox": 0.1},
    ],
    ids=str,
)
def test_each_way_of_giving_scores(scores):
    monitor = Monitor(classes=PETS, **NOW)
    assert monitor.predict({"id": 1, "label": "cat", **scores})["accepted"] == 1
    assert matrices(monitor) == CAT_TAKEN_FOR_DOG


@pytest.mark.parametrize(
    "fault",
    [
        {"scores": [0.2, 0.8]},
        {"scores": {"cat": 0.2, "dog": 0.8}},
        {"scores": [0.2, None, 0.1]},
        {"scores": [0.2, 1.7, 0.1]},
        {"scores": [-0.2, 0.7, 0.1]},
        {"scores": [[0.2], [0.7], [0.1]]},
        {"scores": "[0.2, 0.7"},
        {"score": "wolf"},
        {"score": 0.7},
        {"score": "dog", "label": "wolf"},
        {"score": "dog", "label": 1},
    ],
    ids=str,
)
def test_a_bad_row_counts_for_no_class(fault):
    monitor = Monitor(classes=PETS, **NOW)
    reply = monitor.predict([{"id": 1, "label": "cat", **fault}, {"score": "dog", "label": "cat"}])
    assert (reply["accepted"], reply["rejected"], reply["errors"][0]["line"]) == (1, 1, 1)
    assert matrices(monitor) == CAT_TAKEN_FOR_DOG


@pytest.mark.parametrize("label_first", [False, True])
def test_labels_come_separately_and_are_corrected(label_first):
    monitor = Monitor(classes=PETS, **NOW)
    posts = [("prediction", {"id": 1, "score": "dog"}), ("label", {"id": 1, "label": "FOX"})]
    for post in posts[:: -1 if label_first else 1]:
        assert monitor.post(*post)["accepted"] == 1
    assert matrices(monitor)["fox"] == cells(fn=1)
    monitor.wait(SECOND)
    monitor.label({"id": 1, "label": "cat"})
    assert matrices(monitor) == CAT_TAKEN_FOR_DOG


@pytest.mark.parametrize("classes", [["0", "1", "2"], [0, 1, 2]], ids=str)
def test_numeric_classes(classes):
    monitor = Monitor(classes=classes, **NOW)
    monitor.predict([{"id": 1, "scores": [0.1, 0.8, 0.1]}, {"id": 2, "score": 2, "label": 2.0}])
    monitor.label({"id": 1, "label": 0})
    expected = {"0": cells(fn=1, tn=1), "1": cells(fp=1, tn=1), "2": cells(tp=1, tn=1)}
    assert matrices(monitor) == expected


def test_two_class_and_multiclass_models_share_a_monitor():
    models = {"pets": {"classes": PETS}, "digits": {"classes": ["0", "1", "2"]}}
    monitor = Monitor(models=models, **NOW)
    rows = [
        {"id": "a", "model": "pets", "score": "dog"},
        {"id": "b", "model": "digits", "score": 1},
        {"id": "c", "score": 0.9},
        {"id": "d", "score": 0.1, "label": 1},
        {"id": "e", "score": 0.1, "label": "cat"},
    ]
    assert [each["line"] for each in monitor.predict(rows)["errors"]] == [5]
    labels = [{"id": "a", "label": "cat"}, {"id": "b", "label": 1}, {"id": "c", "label": 1}]
    assert monitor.label(labels)["accepted"] == 3
    assert matrices(monitor, "pets") == CAT_TAKEN_FOR_DOG
    assert matrices(monitor, "digits") == {"0": cells(tn=1), "1": cells(tp=1), "2": cells(tn=1)}
    assert monitor.report()["confusion"] == cells(tp=1, fn=1)


def test_two_models_can_share_a_class():
    models = {"pets": {"classes": PETS}, "wild": {"classes": ["fox", "wolf"]}}
    monitor = Monitor(models=models, **NOW)
    monitor.predict({"id": 1, "model": "wild", "score": "fox"})
    monitor.label({"id": 1, "label": "fox"})
    assert matrices(monitor, "wild") == {"fox": cells(tp=1), "wolf": cells(tn=1)}


@pytest.mark.parametrize("named", [{}, {"model": "pets"}])
@pytest.mark.parametrize("per_model", [False, True])
def test_a_baseline_file_serves_each_class(tmp_path, per_model, named):
    rows = [{"score": "dog", "label": label, **named} for label in ("dog", "cat")]
    (tmp_path / "b.jsonl").write_bytes(json_lines(rows))
    own = {"classes": PETS, "baseline": {"file": str(tmp_path / "b.jsonl")}}
    monitor = Monitor(**({"models": {"pets": own}} if per_model else own), **NOW)
    monitor.predict({"model": "pets", "score": "dog", "label": "dog"})
    dog = monitor.report(model="pets")["classes"]["dog"]
    assert (dog["baseline"]["confusion"], dog["ppv_drift"]) == (cells(tp=1, fp=1), 0.5)


def test_one_baseline_file_serves_both_kinds_of_model(tmp_path):
    rows = [{"model": "pets", "score": "dog", "label": "dog"}, {"score": 0.9, "label": 0}]
    (tmp_path / "b.jsonl").write_bytes(json_lines(rows))
    baseline = {"file": str(tmp_path / "b.jsonl")}
    monitor = Monitor(models={"pets": {"classes": PETS}}, baseline=baseline, **NOW)
    monitor.predict(rows)
    assert monitor.report()["baseline"]["confusion"] == cells(fp=1)
    assert monitor.report(model="pets")["classes"]["dog"]["baseline"]["confusion"] == cells(tp=1)


def test_averages_are_absent_while_a_classs_recall_is_held_back():
    monitor = Monitor(classes=PETS, **NOW)
    monitor.predict([{"id": 1, "score": "dog", "label": "dog"}, {"id": 2, "score": "cat"}])
    monitor.wait(HOUR)
    model = monitor.report()
    assert (model["macro"]["recall"], model["micro"]["recall"]) == (None, None)
