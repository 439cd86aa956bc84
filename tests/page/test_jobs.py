"""What people come to the page to do, each from start to finish."""

import csv
import re
import subprocess

import pytest
from playwright.sync_api import expect

from monitor.clock import DAY, HOUR, iso_time, wall_clock
from tests.page.samples import NO_DELAY, counted, figure, fits_its_width, scored, shown_cells
from tests.support.inprocess import START
from tests.support.outside import program, public_rows
from tests.support.rows import TEXTBOOK, cells, labelled
from tests.support.served import request, run


def test_a_miss_can_be_copied_found_looked_up_and_downloaded(visit, serve):
    served, now = serve(NO_DELAY), wall_clock()
    ids = [f"case-{n}" for n in range(9)] + ["=1+1"]
    rows = [{"id": id, "score": 0.1, "label": 1, "time": now - n} for n, id in enumerate(ids)]
    served.predict([*rows, {"id": "caught", "score": 0.9, "label": 1}])
    page = visit(served.url, failing_requests=True)
    expect(page.locator("#misses td, #misses tbody th").locator("code")).to_have_text(ids[:6])
    page.locator("#misses code").first.select_text()
    served.predict({"id": "newer", "score": 0.1, "label": 1})
    expect(page.locator("#fn")).to_have_text("11")
    assert page.evaluate("getSelection().toString()") == "case-0"

    page.get_by_role("button", name="Load newer").click()
    page.get_by_role("button", name="Show all 11").click()
    expect(page.locator("#misses code")).to_have_text(["newer", *ids])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download 11 as CSV").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert [row["id"] for row in csv.DictReader(lines)] == ["newer", *ids[:-1], "'=1+1"]

    page.get_by_label("Find an id").fill("case-7")
    expect(page.locator("#misses code")).to_have_text("case-7")
    for id, fate in (("caught", "caught is a hit for default"), ("nobody", "That id is not held")):
        page.get_by_label("Find an id").fill(id)
        page.keyboard.press("Enter")
        expect(page.locator("#fate")).to_contain_text(fate)


def test_the_view_survives_a_reload_the_back_button_and_a_link(visit, serve):
    served = serve(NO_DELAY)
    served.predict(labelled(TEXTBOOK, model="a") + scored(model="b & c"))
    page = visit(served.url)
    page.get_by_role("button", name="b & c").click()
    expect(page.locator("#status h2")).to_contain_text("b & c")
    page.get_by_role("button", name="7d", exact=True).click()
    page.get_by_label("Cost of a miss").fill("12")
    page.get_by_label("Or type one").fill("0.123")

    def check(shown):
        expect(shown.get_by_role("button", pressed=True)).to_contain_text(["b & c", "7d"])
        expect(shown.get_by_label("Cost of a miss")).to_have_value("12")
        expect(shown.locator("#chosen")).to_have_text("0.123")
        assert shown_cells(shown) == counted(scored(), 0.123)

    page.reload()
    check(page)
    page.locator(".models button").filter(has_not_text="b & c").click()
    expect(page.locator("#tp")).to_have_text("95")
    page.go_back()
    check(page)
    other = page.context.new_page()
    other.goto(page.url)
    check(other)
    other.goto(served.url + "/#model=gone&window=never")
    expect(other.locator("#no-model")).to_have_text("No model here is named gone.")


@pytest.mark.parametrize(("span", "point"), [(730 * DAY, "7 days"), (DAY - HOUR, "30 minutes")])
def test_a_file_of_any_length_shows_when_it_went_bad(saved, span, point):
    rows = scored(12_000, drop_from=9000)
    first = START - 1000 * DAY
    rows = [row | {"time": iso_time(first + n * span // len(rows))} for n, row in enumerate(rows)]
    page, models = saved(rows)
    expect(page.locator("#history")).to_contain_text(f"Each point is {point}")
    periods = models["default"]["history"]["periods"]
    for cell, total in counted(rows, 0.5).items():
        assert sum(each["confusion"][cell] for each in periods) == total
    assert page.locator("#history .plot").first.locator("circle").count() == len(periods) > 40
    assert page.locator("#history .plot").first.locator("text.x").count() == 5


def false_positives(rows, race, threshold):
    own = [row["score"] for row in rows if row["race"] == race and not row["label"]]
    flagged = sum(score >= threshold for score in own)
    return [f"{flagged / len(own):.1%}", f"{flagged:,} of {len(own):,}"]


def shown_false_positives(page, race):
    row = page.locator(".segments tbody tr").filter(has_text=race)
    return row.locator("td:nth-child(5), td:nth-child(6)")


def test_compas_has_its_published_false_positive_rates_and_they_follow_the_slider(saved):
    rows = [
        {
            "id": n,
            "score": int(row["decile_score"]),
            "label": int(row["label"]),
            "race": row["race"],
        }
        for n, row in enumerate(public_rows("compas_two_year.csv"))
    ]
    page, models = saved(rows, "--score-range", "1", "10", "--threshold", "5", "--segment", "race")
    expect(shown_false_positives(page, "African")).to_have_text(["44.8%", "805 of 1,795"])
    expect(shown_false_positives(page, "Caucasian")).to_have_text(["23.5%", "349 of 1,488"])
    assert models["default"]["advice"]["lowest_cost"]["threshold"] == 6
    page.get_by_role("button", name="Lowest cost").click()
    expect(shown_false_positives(page, "Hispanic")).to_have_text(
        false_positives(rows, "Hispanic", 6)
    )


@pytest.mark.parametrize("side", ["high", "low"])
def test_every_value_of_a_live_segment_follows_the_slider(visit, serve, side):
    served = serve(NO_DELAY | {"segments": ["race"], "positive_scores": side})
    rows = [
        row | {"race": f"r{n % 20:02}", "score": round(row["score"], 1)}
        for n, row in enumerate(scored())
    ]
    served.predict(rows)
    page = visit(served.url)
    page.locator(".segments").get_by_role("button", name="Show all 20").click()
    page.get_by_label("Or type one").fill("0.2")
    expect(page.locator(".segments h3")).to_have_text("By race, at threshold 0.2")
    sign = 1 if side == "high" else -1
    rows = [row | {"score": sign * row["score"]} for row in rows]
    for race in ("r00", "r19"):
        expect(shown_false_positives(page, race)).to_have_text(
            false_positives(rows, race, sign * 0.2)
        )


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_print_has_every_model_and_every_row(saved, tmp_path, paper):
    rows = [
        row | {"shop": f"{model}-shop-{n % 45}-"}
        for model in "abc"
        for n, row in enumerate(scored(900, days=9, model=model))
    ]
    page, _ = saved(rows, "--segment", "shop")
    page.pdf(path=tmp_path / "report.pdf", format=paper)
    command = [program("pdftotext"), "-layout", tmp_path / "report.pdf", "-"]
    sheets = subprocess.run(command, capture_output=True, text=True).stdout.split("\f")
    tabled = re.findall(r"^ *(\w-shop-\d+-) .*of", "\n".join(sheets), re.MULTILINE)
    assert sorted(tabled) == sorted({row["shop"] for row in rows})
    # A chart's title and the note under it are on one sheet.
    for top, bottom in (("Recall over time", "Each point is"), ("Calibration\n", "Brier score")):
        assert [top in each for each in sheets] == [bottom in each for each in sheets]
        assert sum(top in each for each in sheets) == 3


def test_a_saved_report_says_where_it_came_from_and_what_it_leaves_out(visit, tmp_path):
    (tmp_path / "scores.csv").write_text("key,p\na,0.9\nb,0.1\nc,7\n")
    (tmp_path / "truth.csv").write_text("key,label\na,0\na,1\nb,1\nx,0\ny,0\n")
    inputs = "--predictions", "scores.csv", "--labels", "truth.csv"
    fields = "--field", "id=key", "--field", "score=p"
    result = run("report", *inputs, *fields, "--html", "out.html", cwd=tmp_path)
    assert "labels that match no prediction: 2" in result.stdout
    page = visit((tmp_path / "out.html").as_uri())
    expect(page.locator("#unmatched")).to_contain_text("2 labels whose id matches no prediction")
    expect(page.locator("#contradictory")).to_contain_text("which is right: 1.")
    expect(page.locator("#rejected")).to_contain_text(
        "1 rejected row. The first: scores.csv, line 4"
    )
    expect(page.locator("#origin")).to_contain_text("scores.csv: id from 'key', score from 'p'")
    expect(page.locator("#origin")).to_contain_text(re.compile(r"truth.csv.*Made 2\d{3}-"))


def test_a_rejected_row_has_its_reason_and_time_and_stops_being_news(visit, serve):
    served = serve()
    served.predict([{"id": "a", "score": 0.9}, {"id": "b", "score": 2.3}])
    page = visit(served.url)
    said = re.compile(r"1 prediction rejected at 2\d{3}-.* UTC: score 2.3 is outside score_range")
    expect(page.locator("#rejected")).to_contain_text(said)
    data, later = served.get("/v1/page"), {"Date": "Fri, 01 Jan 2100 00:00:00 GMT"}
    page.route("**/v1/page*", lambda route: route.fulfill(json=data, headers=later))
    expect(page.locator("#rejected")).to_have_count(0)
    expect(page.locator("#rejections")).to_contain_text("score 2.3 is outside")
    expect(page.locator("#rejections")).to_contain_text("or until any id is erased")


def test_500_models_are_all_reachable_on_a_phone_for_under_200_kb(visit, serve, axe_faults):
    served = serve(NO_DELAY)
    served.predict([row for n in range(500) for row in labelled(cells(1, 1, 1, 1), model=f"m{n}")])
    assert len(request(served.url + "/v1/page").data) < 200_000
    page = visit(served.url, viewport={"width": 390, "height": 800})
    expect(page.get_by_role("button", name="Show all 500")).to_be_visible()
    assert fits_its_width(page)
    assert not axe_faults(page)
    page.get_by_label("Find a model").fill("M377")
    page.locator(".models button").click()
    expect(page.locator("#status h2")).to_contain_text("m377: ")
    assert list(served.get("/v1/report?model=m377")["models"]) == ["m377"]
    assert len(served.get("/v1/report")["models"]) == 500


def test_a_comparison_and_amounts_are_on_the_page_and_in_the_terminal(saved, tmp_path):
    old = labelled(cells(tp=60, fp=10, fn=40, tn=90), model="v1", amount=10)
    caught = {f"fn{n}" for n in range(30)}
    new = [row | {"model": "v2"} | ({"score": 0.9} if row["id"] in caught else {}) for row in old]
    new = [row | {"amount": 1000} if row["id"] == "fn39" else row for row in new]
    (tmp_path / "config.yaml").write_text("advice: {miss_cost: amount}\nfields: {amount: amount}")
    args = "--compare", "v2", "v1", "--config", tmp_path / "config.yaml"
    page, _ = saved(old + new, *args)
    page.get_by_role("button", name="v2").click()
    recall = page.locator("#comparison tbody tr").first
    expect(recall).to_contain_text(re.compile(r"90.0%60.0%\+30.0 pts.*v2$"))
    expect(figure(page, "amount", "Missed")).to_have_text("1,090")
    expect(page.locator("#advice tbody tr").first.locator("td").last).to_have_text("1,100")
    shown = " ".join(run("report", "--predictions", tmp_path / "rows.jsonl", *args).stdout.split())
    for said in (
        "Recall 0.9000 0.6000 +0.3000",
        "v2 catches 30 that v1 misses",
        "Caught 900 Missed 1,090 Wrongly flagged 100",
        "its amount",
    ):
        assert said in shown
