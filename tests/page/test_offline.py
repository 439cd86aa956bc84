import re

import pytest
from playwright.sync_api import expect

from tests.page.samples import (
    as_columns,
    counted,
    figure,
    fits_its_width,
    scored,
    shown_cells,
    shown_threshold,
)
from tests.report.support import report_on
from tests.support.rows import TEXTBOOK, cells, json_lines, labelled
from tests.support.served import run

PHONE = {"width": 360, "height": 740}
MARKUP = "</script><!--<img src=x onerror=alert(1)><b>{script}"


def test_every_step_of_the_slider_has_exact_counts(saved):
    rows = scored()
    page, models = saved(rows)
    assert shown_cells(page) == models["default"]["confusion"]
    steps = page.locator("#threshold").evaluate(
        """slider => Array.from({length: Number(slider.max) + 1}, (_, step) => {
            slider.value = step;
            slider.dispatchEvent(new Event("input"));
            return [...document.querySelectorAll("#chosen, .cell .value")]
                .map(each => Number(each.textContent.replaceAll(",", "")));
        })"""
    )
    shown = {threshold: cells(*counts) for threshold, *counts in steps}
    assert shown == {each: counted(rows, each) for each in models["default"]["curve"]["threshold"]}
    for each in models["default"]["thresholds"]:
        assert shown[each["threshold"]] == each["confusion"]


def test_low_scores_draw_the_same_curves_as_their_mirror_image(saved):
    rows = [row | {"score": round(row["score"], 1)} for row in scored()]
    mirrored = [row | {"score": round(1 - row["score"], 1)} for row in rows]

    def roc(page):
        points = page.locator("#roc polyline.series").get_attribute("points")
        return list(dict.fromkeys(points.split()))

    high, (low, _) = roc(saved(rows)[0]), saved(mirrored, "--positive-scores", "low")
    assert roc(low) == high
    assert shown_cells(low) == counted(rows, 0.5)


def test_it_works_by_keyboard(saved):
    page, models = saved(scored())
    steps = models["default"]["curve"]["threshold"]

    def tab_to(control, key="Enter"):
        for _ in range(30):
            page.keyboard.press("Tab")
            if control.evaluate("each => each === document.activeElement"):
                return page.keyboard.press(key)
        pytest.fail(f"Tab never reaches {control}")

    tab_to(page.get_by_role("button", name="Show the values").first)
    periods = models["default"]["history"]["periods"]
    values = page.get_by_role("table", name="Recall over time").locator("td:nth-child(2)")
    expect(values).to_have_text([f"{each['recall']:.1%}" for each in periods])
    tab_to(page.locator("#threshold"), "ArrowRight")
    assert shown_threshold(page) == steps[steps.index(0.5) + 1]
    tab_to(page.get_by_role("button", name="Lowest cost"))
    assert shown_cells(page) == models["default"]["advice"]["lowest_cost"]["confusion"]


def test_typed_costs_get_the_same_answer_as_configured_ones(saved):
    rows = scored()
    page, _ = saved(rows)
    for cost in (0.02, 3, 20, 400):
        advised = report_on({"advice": {"miss_cost": cost}}, **as_columns(rows))["advice"]
        page.get_by_label("Cost of a miss").fill(str(cost))
        page.get_by_role("button", name="Lowest cost").click()
        assert shown_threshold(page) == advised["lowest_cost"]["threshold"]
        assert shown_cells(page) == counted(rows, shown_threshold(page))
    page.get_by_label("Cost of a miss").fill("-1")
    expect(page.locator("#advice")).to_contain_text("Type two costs above 0")


def test_flagging_nothing_can_be_the_advice(saved):
    page, _ = saved([row | {"score": round(row["score"])} for row in scored()])
    page.get_by_label("Cost of a false positive").fill("1000")
    page.get_by_role("button", name="Try Flag nothing: Lowest cost").click()
    assert shown_cells(page) == counted(scored(), 2)


def test_a_threshold_can_be_typed(saved):
    page, _ = saved(scored())
    page.get_by_label("Or type one").clear()
    page.get_by_label("Or type one").press_sequentially("0.53")
    assert shown_cells(page) == counted(scored(), 0.53)


def test_a_typed_prevalence_gives_the_textbook_ppv_and_npv(saved):
    page, _ = saved(labelled(TEXTBOOK))
    page.get_by_label("Prevalence").fill("1")
    expect(figure(page, "population", "PPV")).to_have_text("8.8%")
    expect(figure(page, "population", "NPV")).to_have_text(">99.9%")


def test_histograms_hold_each_bins_share_of_the_class(saved):
    rows = [*scored(), {"id": "top", "score": 1, "label": 1}]
    page, _ = saved(rows)
    positives = [row["score"] for row in rows if row["label"]]
    share = sum(score >= 0.95 for score in positives) / len(positives)
    expect(page.locator("#scores rect.positives title").last).to_have_text(
        f"0.95 to 1: {share:.1%} of positives"
    )


def test_without_times_an_alarm_gives_rows_and_only_the_shown_ids_are_saved(saved, tmp_path):
    rows = scored(6000, drop_from=4000)
    page, models = saved(rows, "--html-ids", "6")
    expect(page.locator("#evidence")).to_contain_text(f"row {models['default']['alarm']['row']:,}")
    expect(page.locator("#history")).to_contain_text("Each point is 200 rows")
    expect(page.locator("#history .fired")).to_have_count(1)
    missed = [n for n, row in enumerate(rows) if row["label"] and row["score"] < 0.5]
    expect(page.locator("#misses tbody td").nth(1)).to_have_text(f"row {missed[-1] + 1:,}")
    ids = re.findall(r"m0-\d+", (tmp_path / "report.html").read_text())
    assert ids == [rows[n]["id"] for n in missed[:-7:-1]]


def test_days_and_alarms_are_drawn_on_a_phone_in_the_dark(saved):
    rows = scored(6000, drop_from=4000, days=30)
    page, _ = saved(rows, "--segment", "channel", viewport=PHONE, color_scheme="dark")
    recall = page.locator("#history .plot").first
    expect(recall.locator("circle")).to_have_count(30)
    expect(recall.locator(".band, .reference, .alarm")).to_have_count(3)
    expect(page.locator(".segments tbody th")).to_have_text(["sms Alarm", "email"])
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    assert fits_its_width(page)


def test_names_are_shown_as_text(saved):
    long = MARKUP + "x" * 60
    rows = labelled(TEXTBOOK, MARKUP, model=long, __proto__=MARKUP)
    rows += labelled(TEXTBOOK, model="constructor")
    page, _ = saved(rows, "--segment", "__proto__", viewport=PHONE)
    page.get_by_role("button", name=long).click()
    expect(page.locator("#status h2 bdi").first).to_have_text(long)
    expect(page.locator(".segments tbody th")).to_have_text(MARKUP)
    expect(page.locator("#misses code").first).to_contain_text(MARKUP)
    expect(page.locator("img, b")).to_have_count(0)
    assert fits_its_width(page)


def test_a_multiclass_model_has_classes_and_averages(saved):
    outcomes = [("cat", [0.8, 0.1, 0.1])] * 6 + [("dog", [0.1, 0.8, 0.1])] * 3
    outcomes += [("dog", [0.6, 0.3, 0.1]), ("fox", [0.1, 0.1, 0.8])]
    rows = [{"id": f"a{n}", "label": a, "scores": b} for n, (a, b) in enumerate(outcomes)]
    page, models = saved(rows, "--classes", "cat", "dog", "fox")
    recalls = page.locator("#classes tbody td:nth-child(2)")
    expect(recalls).to_have_text(["100.0%", "75.0%", "100.0%", "91.7%", "90.9%"])
    expect(page.locator("#confused")).to_contain_text(
        "dog, which does worst, is most often taken for cat (25.0%)"
    )
    expect(page.locator("#class-matrix tbody tr").nth(1).locator("td")).to_have_text(
        ["1", "3", "0"]
    )
    assert shown_cells(page) == models["default"]["classes"]["dog"]["confusion"]
    expect(page.locator("#misses code")).to_have_text("a9")
    page.locator("#classes").get_by_role("button", name="fox").click()
    assert shown_cells(page) == models["default"]["classes"]["fox"]["confusion"]


@pytest.mark.parametrize(
    ("rows", "args", "said"),
    [
        ([{"id": 1, "score": 0.9}], ["--field", "label="], "no labels yet"),
        (labelled(cells(tn=3)), [], "no labelled positives"),
        (labelled(TEXTBOOK, weight=2.5, time="2026-03-01"), [], "95%"),
        (
            [row | {"score": row["score"] * 40 - 20} for row in scored(200)],
            ["--score-range", "-inf", "inf", "--threshold", "0"],
            "the scores are not probabilities",
        ),
    ],
)
def test_unusual_input_is_explained(saved, rows, args, said):
    page, _ = saved(rows, *args)
    expect(page.locator("main")).to_contain_text(said)
    assert not re.search("NaN|undefined|null|Infinity", page.locator("main").inner_html())


@pytest.mark.parametrize(
    ("out", "status", "said"),
    [("rows.jsonl", 2, "is one of the inputs"), ("missing/report.html", 1, "cannot write")],
)
def test_a_bad_destination_is_refused(tmp_path, out, status, said):
    body = json_lines(labelled(TEXTBOOK))
    (tmp_path / "rows.jsonl").write_bytes(body)
    result = run("report", "--predictions", tmp_path / "rows.jsonl", "--html", tmp_path / out)
    assert (result.returncode, (tmp_path / "rows.jsonl").read_bytes()) == (status, body)
    assert said in result.stderr


def test_a_release_that_stops_flagging_leads_and_is_listed(saved):
    rows = []
    for day in range(1, 10):
        matrix, version = (
            (cells(90, 10, 10, 900), "v1") if day < 9 else (cells(fn=99, tn=900), MARKUP)
        )
        rows += labelled(matrix, f"{day}-", time=f"2026-03-0{day}", version=version)
    rows += labelled(cells(tn=1), "last", time="2026-03-10", version=MARKUP)
    page, _ = saved(
        [row | {"label": None} for row in rows[:-1]] + rows[-1:], "--field", "version=version"
    )
    expect(page.locator("#status h2")).to_contain_text(f"after the release of {MARKUP}")
    expect(page.locator("#evidence")).to_contain_text("0 flags where")
    expect(page.locator("#versions tbody th")).to_have_text([MARKUP, "v1"])
    assert not re.search("NaN|undefined|null|Infinity", page.locator("main").inner_html())
