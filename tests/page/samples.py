"""Rows for the page to draw, and ways to read it."""

import numpy as np

from monitor.clock import DAY, iso_time
from tests.support.inprocess import START

NO_DELAY = {"labels": {"delay": "0s"}}


def scored(count=2000, seed=0, drop_from=None, days=None, **fields):
    """Labelled rows with overlapping scores. From row `drop_from`, SMS positives score low."""
    random, rows = np.random.default_rng(seed), []
    for n in range(count):
        label, channel = int(random.random() < 0.4), ("email", "sms")[n % 2]
        dropped = drop_from is not None and n >= drop_from and channel == "sms"
        margin = random.normal(2.5 if label and not dropped else -2.5, 2)
        row = {"id": f"m{seed}-{n}", "score": float(1 / (1 + np.exp(-margin))), "label": label}
        time = {"time": iso_time(START + n * days * DAY // count)} if days else {}
        rows.append(row | time | {"channel": channel} | fields)
    return rows


def as_columns(rows):
    return {key: [row[key] for row in rows] for key in ("score", "label")}


def counted(rows, threshold):
    found = dict.fromkeys(("tp", "fp", "fn", "tn"), 0)
    for row in rows:
        flagged = row["score"] >= threshold
        found[("t" if flagged == row["label"] else "f") + ("p" if flagged else "n")] += 1
    return found


def shown_cells(page):
    texts = page.locator(".cell .value").all_text_contents()
    return {
        name: int(text.replace(",", ""))
        for name, text in zip(("tp", "fp", "fn", "tn"), texts, strict=True)
    }


def shown_threshold(page):
    return float(page.locator("#chosen").text_content())


def figure(page, section, title):
    named = page.get_by_text(title, exact=True)
    return page.locator(f"#{section} .figure").filter(has=named).locator(".value")


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
