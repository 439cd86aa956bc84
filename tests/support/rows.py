"""Events for tests."""

import json

TEXTBOOK = {"tp": 95, "fp": 90, "fn": 5, "tn": 810}
_CELLS = {"tp": (0.9, 1), "fp": (0.9, 0), "fn": (0.1, 1), "tn": (0.1, 0)}


def cells(tp=0, fp=0, fn=0, tn=0):
    return {"tp": tp, "fp": fp, "fn": fn, "tn": tn}


def labelled(matrix, prefix="", **fields):
    """Predictions that carry their labels, and add up to a confusion matrix at 0.5."""
    return [
        {"id": f"{prefix}{cell}{n}", "score": _CELLS[cell][0], "label": _CELLS[cell][1], **fields}
        for cell, count in matrix.items()
        for n in range(count)
    ]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_body(rows):
    if isinstance(rows, str):
        return rows.encode()
    return (
        rows if isinstance(rows, bytes) else json_lines([rows] if isinstance(rows, dict) else rows)
    )
