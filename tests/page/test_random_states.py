"""Reports from seeded random states. `visit` fails a test on any script error."""

import asyncio
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from functools import partial

import msgspec
import pytest
import yaml
from playwright.sync_api import expect

from monitor.cli import main
from monitor.clock import DAY, HOUR
from monitor.server.page_data import PageData
from monitor.server.writer import Writer
from tests.page.samples import fits_its_width
from tests.support.inprocess import START, Monitor
from tests.support.rows import json_lines

STATES, STATES_IN_A_TEST = 40, 8
NONSENSE = r"NaN|undefined|null|Infinity|\[object"
CLASSES = ["cat", "dog", "fox"]


def random_state(seed):
    """Settings, rows, and the time to wait after the last of them."""
    draw = random.Random(seed)
    pick = draw.choice
    has_classes, low = draw.random() < 0.2, draw.random() < 0.2
    settings = {
        "threshold": pick([0.5, 0.5, 0, 1, 0.9] + ["served"] * (not has_classes)),
        "positive_scores": "low" if low and not has_classes else "high",
        "windows": pick([["1h", "24h", "7d"], ["30d"], ["7d", "50 labels"]]),
        "segments": pick([[], ["shop"]]),
        "labels": pick([{}, {"delay": "0s"}, {"delay": "0s"}, {"delay": "2d"}]),
        "alerts": {"recall_floor": pick([None, 0.8])},
        "advice": pick([{}, {"min_recall": 0.9, "prevalence": 0.01}, {"miss_cost": "amount"}]),
        "fields": {"amount": "amount"},
        "models": {"b": {"compare_to": "a"}},
    } | ({"classes": CLASSES} if has_classes else {})
    count, span = pick([1, 3, 40, 1500, 1500]), pick([0, HOUR, 25 * DAY])
    prevalence, skill, digits = pick([0, 0.02, 0.5, 0.5, 1]), pick([-0.5, 0, 0.5]), pick([0, 1, 6])
    # The labelled shares of low scores and of high ones.
    shares = pick([(1, 1), (1, 1), (1 / 3, 1), (0, 1), (1, 0), (0, 0), (0.5, 0.5)])
    weight, amount, falls = pick([1, 1, 2.5]), pick([None, 0, 1e9]), draw.random() < 0.5
    models, rows = pick([["a"], ["b", "a"]]), []
    for n in range(count):
        is_positive, is_late = draw.random() < prevalence, falls and n > 0.8 * count
        lean = skill * (is_positive and not is_late) - skill / 2
        truth = CLASSES[0 if is_positive else pick([1, 2])] if has_classes else int(is_positive)
        row = {"id": n, "time": START + span * n // count, "weight": weight, "amount": amount}
        row |= {"shop": f"shop {n % 15}", "flagged": draw.random() < 0.5}
        for model in models:
            score = round(min(max(draw.random() + lean, 0), 1), digits)
            scores = {"scores": [score, 1 - score, 0]} if has_classes else {"score": score}
            label = truth if draw.random() < shares[score >= 0.5] else None
            rows.append(row | scores | {"model": model, "label": label})
    return settings, rows, pick([0, 0, HOUR, 3 * DAY])


def random_monitor(seed):
    settings, rows, wait = random_state(seed)
    monitor = Monitor(block_bits=14, now=rows[-1]["time"], **settings)
    assert monitor.predict(rows)["accepted"] == len(rows)
    monitor.wait(wait)
    monitor.shards.advance()
    return monitor


def saved_report(seed, folder):
    settings, rows, _ = random_state(seed)
    if seed % 3 == 0:
        rows = [{key: value for key, value in row.items() if key != "time"} for row in rows]
    source, config, out = (folder / f"{seed}.{kind}" for kind in ("jsonl", "yaml", "html"))
    source.write_bytes(json_lines(rows))
    config.write_text(yaml.safe_dump(settings | {"timezone": "Asia/Kolkata"}))
    main(["report", "--predictions", str(source), "--config", str(config), "--html", str(out)])
    return out


@pytest.mark.parametrize("first", range(0, STATES, STATES_IN_A_TEST))
def test_any_state_draws_and_can_be_used(visit, axe_faults, tmp_path, first):
    for seed in range(first, first + STATES_IN_A_TEST):
        out = saved_report(seed, tmp_path)
        page = visit(out.as_uri(), viewport={"width": (390, 1280)[seed % 2], "height": 800})
        for step in ("opened", "another model", "typed", "pressed"):
            if step == "another model" and page.locator(".models").count():
                page.locator(".models button").last.click()
            elif step == "typed":
                page.get_by_label("Cost of a miss").fill("7")
                page.get_by_label("Prevalence").fill("3")
                page.locator("#threshold").fill("0")
            elif step == "pressed":
                page.locator("#advice .link, .link[aria-expanded]").evaluate_all(
                    "buttons => buttons.forEach((each) => each.click())"
                )
            drawn = page.locator("main").inner_html()
            assert not re.search(NONSENSE, drawn), (seed, step)
            assert fits_its_width(page), (seed, step)
        if seed % STATES_IN_A_TEST < 2:
            assert not axe_faults(page), seed
        page.close()


def test_any_state_draws_live(visit, serve):
    """The monitor's own answers for each state, on its own clock, under a real page."""
    served = serve()
    page = visit(served.url)
    for seed in range(STATES):
        monitor = random_monitor(seed)
        data = page_data(monitor)
        headers = {"Date": formatdate(monitor.now / 1000, usegmt=True)}
        # An open page would go on asking while its answers are changed.
        page.goto("about:blank")
        page.unroute_all()
        page.route("**/v1/page*", partial(answer, data, headers))
        page.route("**/v1/misses*", partial(answer, {"misses": monitor.misses()}, headers))
        page.goto(served.url)
        expect(page.locator("#status h2")).to_contain_text(f"{data['name']}: ")
        drawn = page.locator("main").inner_html()
        assert not re.search(NONSENSE, drawn), seed


def answer(body, headers, route):
    route.fulfill(json=body, headers=headers)


def page_data(monitor):
    async def view():
        return await PageData(Writer(monitor.shards)).view({}, None) | {"findings": []}

    # Playwright holds this thread's event loop.
    with ThreadPoolExecutor(1) as other:
        return json.loads(msgspec.json.encode(other.submit(asyncio.run, view()).result()))
