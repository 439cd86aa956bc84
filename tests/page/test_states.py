"""Each alarm and each doubt, on the page and in the terminal, against a count by hand."""

import numpy as np
import pytest
from playwright.sync_api import expect

from monitor.clock import DAY, HOUR, iso_time
from monitor.outputs.terminal.report import print_report
from monitor.report.build import build_report
from tests.page.samples import figure, fits_its_width, scored, shown_cells
from tests.support.inprocess import START, Monitor
from tests.support.rows import TEXTBOOK, json_lines, labelled
from tests.support.served import run
from tests.support.traffic import feed, simulate

MARKUP = "[red]<b>sms</b>\x1b[2J"
PHONE = {"width": 360, "height": 740}


def month(is_affected, chance):
    """From day 24, the affected rows are flagged with that chance."""
    random, rows, count = np.random.default_rng(0), [], 30_000
    for n in range(count):
        time, label = START + n * 30 * DAY // count, int(random.random() < 0.5)
        row = {"id": f"m{n}", "time": iso_time(time), "label": label}
        row["shop"] = f"shop {n % 10}" if n % 10 else MARKUP
        changed = time >= START + 24 * DAY and is_affected(row)
        flagged = random.random() < (chance if changed else 0.1 + 0.8 * label)
        rows.append(row | {"score": 0.9 if flagged else 0.1})
    return rows


def errors_since(began, rows, label):
    wrong = (row for row in rows if row["label"] == label and (row["score"] > 0.5) != label)
    return sum(row["time"][:19] >= began[:19] for row in wrong)


def terminal(tmp_path, *args):
    """The report on the rows that were just saved, without its line breaks."""
    shown = run("report", "--predictions", tmp_path / "rows.jsonl", *args).stdout
    return " ".join(shown.split())


def test_a_recall_alarm_gives_the_fall_and_the_real_misses(saved, tmp_path):
    rows = month(lambda row: row["label"], 0.6)
    page, models = saved(rows)
    alarm = models["default"]["alarm"]
    before, after = alarm["reference_recall"], alarm["recall"]
    assert (before, after) == pytest.approx((0.9, 0.6), abs=0.03)
    misses = f"{errors_since(alarm['began'], rows, 1):,} misses where"
    began = alarm["began"][:16].replace("T", " ")
    fell = f"Recall fell from {before:.0%} to about {after:.0%}, starting around {began} UTC."
    expect(page.locator("#status h2")).to_have_text(f"default: {fell}")
    expect(page.locator("#evidence")).to_contain_text(misses)
    said = f"CRITICAL: {fell} {misses}"
    assert said in terminal(tmp_path)


def test_a_segment_alarm_shows_that_values_misses_and_keeps_its_name_as_text(saved, tmp_path):
    rows = month(lambda row: row["label"] and row["shop"] == MARKUP, 0.6)
    page, models = saved(rows, "--segment", "shop", viewport=PHONE)
    own = [row for row in rows if row["shop"] == MARKUP]
    misses = f"{errors_since(models['default']['alarm']['began'], own, 1):,} misses where"
    expect(page.locator("#status h2")).to_contain_text(f"Recall in shop = {MARKUP} fell from")
    expect(page.locator("#evidence")).to_contain_text(misses)
    missed = [row["id"] for row in own if row["label"] and row["score"] < 0.5]
    expect(page.locator("#misses code")).to_have_text(missed[:-7:-1])
    expect(page.locator(".segments tbody th").first).to_have_text(f"{MARKUP} Alarm")
    expect(page.locator(".segments .badge")).to_have_count(1)
    expect(page.locator("b")).to_have_count(0)
    assert fits_its_width(page)
    shown = terminal(tmp_path, "--segment", "shop")
    assert r"CRITICAL: Recall in shop = [red]<b>sms</b>\x1b[2J fell" in shown
    assert misses in shown
    assert "\x1b" not in shown


def test_a_precision_alarm_counts_false_positives_and_does_not_lead_with_misses(saved, tmp_path):
    rows = month(lambda row: not row["label"], 0.6)
    page, models = saved(rows)
    alarm = models["default"]["alarm"]
    errors = f"{errors_since(alarm['began'], rows, 0):,} false positives where"
    expect(page.locator("#status h2")).to_contain_text("Precision fell from")
    expect(page.locator("#evidence")).to_contain_text(errors)
    assert [page.locator(each).count() for each in ("#status #misses", "#misses")] == [0, 1]
    charts = page.locator("#history .plot").all()
    assert [each.locator(".alarm").count() for each in charts] == [0, 1]
    assert f"{models['default']['findings'][0]['text']} {errors}" in terminal(tmp_path)


def test_no_alarm_is_good_news_only_while_it_is_armed(saved, tmp_path):
    page, _ = saved(scored(6000, days=30))
    expect(page.locator("#status .badge.good")).to_have_text("No findings")
    assert "not armed" not in terminal(tmp_path)
    page, models = saved(labelled(TEXTBOOK))
    reason = f"The alarm is not armed: {models['default']['unarmed_reason']}."
    expect(page.locator("#status .badge.wary")).to_have_text("Alarm not armed")
    expect(page.locator("#status")).to_contain_text(reason)
    assert reason in terminal(tmp_path)


def test_a_stalled_feed_is_named_once(drawn, capsys):
    traffic, monitor = simulate(0, 22, miss_wait=6 * HOUR), Monitor(block_bits=16)
    is_miss = (traffic.label == 1) & (traffic.score < 0.5)
    traffic.arrives[is_miss & (traffic.known > 20 * DAY)] = np.inf
    list(feed(monitor, traffic))
    page, report = drawn(monitor)
    (warning,) = report.label_warnings
    expect(page.locator("#status .badge").first).to_have_text("Labels missing")
    assert page.locator("#status").text_content().count(warning.replace("; c", ". C")) == 1
    print_report(build_report(monitor.shards.snapshot_with_history(None)), "UTC")
    assert f"Warning: {warning}" in " ".join(capsys.readouterr().out.split())


def test_with_labels_still_to_come_estimates_have_bounds_and_costs_compare_alike(saved, tmp_path):
    traffic = simulate(0, 30, positives=lambda _: 500, negatives=lambda _: 500, miss_wait=DAY)
    rows = [
        {"id": n, "time": START + time, "score": score, "flagged": score > 0.5}
        for n, (time, score) in enumerate(
            zip(traffic.time.tolist(), traffic.score.tolist(), strict=True)
        )
    ]
    labels = [
        {"id": n, "time": START + int(traffic.known[n]), "label": int(traffic.label[n])}
        for n in np.flatnonzero(traffic.known < 30 * DAY).tolist()
    ]
    (tmp_path / "labels.jsonl").write_bytes(json_lines(labels))
    args = "--labels", tmp_path / "labels.jsonl", "--threshold", "served"
    page, models = saved(rows, *args)
    report, shown = models["default"], terminal(tmp_path, *args)
    for key in ("recall", "precision"):
        early = report["estimates"][f"early_{key}"]
        lower, upper = early["bounds"].values()
        expect(figure(page, "estimates", f"Early {key}")).to_have_text(f"≈ {early[key]:.1%}")
        expect(page.locator("#estimates")).to_contain_text(f"95%: {lower:.1%} to {upper:.1%}")
        assert f"{key} {early[key]:.4f} ({lower:.4f} to {upper:.4f})" in shown
    assert shown_cells(page) == report["settled_only"]["confusion"] != report["confusion"]
    now = page.locator("#advice tbody tr").first.locator("td").last
    expect(now).to_have_text(f"{report['advice']['current_cost']:,.0f}")
    recall = page.locator("#history .plot").first
    band, latest = (recall.locator(each).last.bounding_box() for each in (".band", ".unsettled"))
    assert band["x"] + band["width"] < latest["x"]
