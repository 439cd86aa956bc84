"""What must be said beside the numbers, and said so that it can be read."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from tests.page.samples import NO_DELAY, figure, fits_its_width, scored
from tests.support.served import eventually, request, run

PHONE = {"width": 390, "height": 800}


def terminal(tmp_path, *args):
    return run("report", "--predictions", tmp_path / "rows.jsonl", *args).stdout


def one_line_each(locator):
    lines = """all => all.map((each) => {
      const range = new Range();
      range.selectNodeContents(each);
      return range.getClientRects().length;
    })"""
    return set(locator.evaluate_all(lines)) == {1}


def test_a_query_that_fails_is_a_finding_with_or_without_a_model(serve, visit, tmp_path):
    def execute(statement):
        with closing(sqlite3.connect(tmp_path / "o.db")) as database:
            database.executescript(statement)

    execute("create table outcomes (id, verdict, n)")
    sql = {"url": "sqlite:///o.db", "cursor": "n", "every": "1s"}
    served = serve({"sources": [{"sql": sql, "labels": "select id, label, n from outcomes"}]})
    page = visit(served.url + "/")
    expect(page.locator("#sources")).to_contain_text("no such column: label")
    expect(page.locator("#empty")).to_have_count(0)
    served.predict(scored(20, model="a") + scored(20, 1, model="b"))
    (finding,) = served.get("/v1/report")["findings"]
    assert finding["source"] == "sources[0].labels"
    assert finding["alert"] == "ThresholdMonitorSourceDown"
    execute("alter table outcomes rename column verdict to label")
    expect(page.locator("#sources")).to_have_count(0)


def test_a_file_that_cannot_be_read_is_a_finding_that_quotes_no_cell(serve, tmp_path):
    (tmp_path / "scores.csv").write_text("private,0.5\nother,0.2\n")
    served = serve({"sources": [{"predictions": "scores.csv"}]})
    (finding,) = eventually(lambda: served.get("/v1/report")["findings"])
    assert "no column is named" in finding["text"]
    assert "private" not in finding["text"]


def test_a_window_by_count_gives_its_times_and_is_refused_for_a_model_without_it(serve, visit):
    served = serve(NO_DELAY | {"sample": 0.5, "models": {"m": {"windows": ["200 labels"]}}})
    served.predict(scored(600, model="m"))
    page = visit(served.url + "/")
    expect(page.locator("#covers")).to_contain_text("UTC")
    expect(page.locator(".heading").first).to_contain_text("over the latest 200 labels")
    expect(page.locator("#sample")).to_contain_text("about 50% of the ids")
    assert served.get("/v1/report")["sample"] == 0.5
    assert request(served.url + "/v1/report?window=24h&model=m").status == 400


def test_a_saved_report_says_that_it_is_of_a_sample(saved, tmp_path):
    (config := tmp_path / "c.yaml").write_text("sample: 0.25")
    page, _ = saved(scored(400), "--config", config)
    expect(page.locator("#sample")).to_contain_text("about 25% of the ids")
    assert "about 25% of the ids" in terminal(tmp_path, "--config", config).splitlines()[0]


def test_a_comparison_leads(saved, tmp_path):
    old = scored(model="v1")
    new = [row | {"model": "v2", "score": row["score"] ** 0.5} for row in old]
    page, models = saved(old + new, "--compare", "v2", "v1")
    gain = f"recall +{100 * models['v2']['comparison']['recall_difference']:.1f} pts"
    expect(page.locator(".models [aria-pressed=true]")).to_contain_text(gain)
    expect(page.locator("#paired")).to_contain_text(gain)
    assert "v2 against v1" in terminal(tmp_path, "--compare", "v2", "v1").splitlines()[2]


def test_a_comparison_without_shared_cases_is_one_line(saved, tmp_path):
    page, _ = saved(scored(model="v1") + scored(seed=1, model="v2"), "--compare", "v2", "v1")
    expect(page.locator("#paired")).to_contain_text("No comparison with v1")
    expect(page.locator("#comparison")).to_have_count(0)
    assert "Difference" not in terminal(tmp_path, "--compare", "v2", "v1")


def test_large_amounts_price_the_slider_and_stay_whole(saved, tmp_path):
    rows = [row | {"total": 10**9 + n} for n, row in enumerate(scored())]
    args = "--field", "amount=total", "--miss-cost", "amount"
    page, models = saved(rows, *args, viewport=PHONE)
    page.get_by_label("Or type one").fill("0.8")
    wrong = [row for row in rows if (row["score"] >= 0.8) != row["label"]]
    cost = sum(row["total"] if row["label"] else 1 for row in wrong)
    expect(figure(page, "ratios", "Cost")).to_have_text(f"{cost:,}")
    assert one_line_each(page.locator(".figure .value"))
    assert fits_its_width(page)
    with page.expect_download() as download:
        page.get_by_text("as CSV").click()
    miss = next(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))
    assert int(miss["amount"]) == next(row["total"] for row in rows if row["id"] == miss["id"])
    expect(page.locator("#misses")).to_contain_text(f"{int(miss['amount']):,}")
    assert f"{models['default']['advice']['current_cost']:,.0f}" in terminal(tmp_path, *args)


def test_twelve_classes_with_few_rows(saved, tmp_path):
    names = [f"category_{letter}" for letter in "abcdefghijkl"]
    rows = [{"label": names[n % 12], "score": names[(n + (n < 12)) % 12]} for n in range(120)]
    page, _ = saved(rows, "--classes", *names, viewport=PHONE)
    assert one_line_each(page.locator("#class-matrix th bdi"))
    assert fits_its_width(page)
    expect(page.locator("#status h2")).to_contain_text("Macro recall is 90.0%")
    expect(page.locator("#status")).not_to_contain_text("wait for them")
    shown = " ".join(terminal(tmp_path, "--classes", *names).split())
    assert "category_c 10 9 category_d (1)" in shown


def test_fully_labelled_rows_wait_for_nothing(saved):
    page, _ = saved(scored(days=2))
    expect(page.locator("#labelling")).to_contain_text("No prediction is waiting for its label.")
    expect(page.locator("#labelling")).to_contain_text("another 5 days of settled predictions")
