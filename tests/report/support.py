"""Reports on columns of numbers, and the public files as such columns."""

import numpy as np

from tests.support.inprocess import Monitor
from tests.support.outside import public_rows

# Each file's score column, and the settings that it needs.
PUBLIC = {
    "yardstick_two_class.csv": ("score", {}),
    "sms_spam_nb.csv": ("score", {}),
    "mammography_logreg.csv": ("score", {}),
    "elec2_logreg.csv.gz": ("score", {}),
    "asah.csv": ("ndka", {"score_range": [0, np.inf], "threshold": 12}),
    "compas_two_year.csv": ("decile_score", {"score_range": [1, 10], "threshold": 5}),
}


def public_columns(name):
    rows = public_rows(name)
    return (
        np.array([float(row[PUBLIC[name][0]]) for row in rows]),
        np.array([int(row["label"]) for row in rows]),
    )


def as_rows(prefix="", **columns):
    values = zip(*(np.asarray(each).tolist() for each in columns.values()), strict=True)
    return [
        {"id": f"{prefix}{n}", **dict(zip(columns, row, strict=True))}
        for n, row in enumerate(values)
    ]


def report_on(settings, **columns):
    monitor = Monitor(block_bits=16, **settings)
    assert monitor.predict(as_rows(**columns))["rejected"] == 0
    return monitor.report()


def calibrated(random, size, a=1, b=3):
    """Scores that are each row's true chance of being positive, and labels drawn from them."""
    score = random.beta(a, b, size)
    return score, (random.random(size) < score).astype(int)


def held_out_recalls(name, required, splits, audit=1):
    """Recall on one random half at the threshold advised on the other, where there is advice.

    The advice sees one in `audit` of the unflagged rows, weighted to match.
    """
    (score, label), settings = public_columns(name), PUBLIC[name][1]
    weight = np.where(score < settings.get("threshold", 0.5), audit, 1)
    for seed in range(splits):
        random = np.random.default_rng(seed)
        seen, unseen = np.array_split(random.permutation(len(score)), 2)
        seen = seen[random.random(len(seen)) < 1 / weight[seen]]
        advice = report_on(
            settings | {"advice": {"min_recall": required}},
            score=score[seen],
            label=label[seen],
            weight=weight[seen],
        )["advice"]
        if found := advice["min_recall"]:
            flagged = score >= found["threshold"]
            yield flagged[unseen][label[unseen] == 1].mean(), flagged[label == 1].mean()
