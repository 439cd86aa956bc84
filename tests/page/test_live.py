import re
import shlex

import pytest
from playwright.sync_api import expect

from monitor.clock import HOUR, wall_clock
from tests.page.proxy import prefixed
from tests.page.samples import NO_DELAY, counted, figure, scored, shown_cells, shown_threshold
from tests.support.rows import TEXTBOOK, cells, labelled
from tests.support.served import free_port, request


def test_it_draws_the_demo_and_follows_the_drop_without_a_reload(visit, serve):
    page = visit(serve(command="demo").url)
    page.evaluate("window.neverReloaded = true")
    expect(page.locator(".plot polyline.series")).to_have_count(5)
    expect(page.locator("#history .early-band")).to_have_count(2)
    expect(page.locator("#scores rect.positives")).to_have_count(20)
    expect(page.locator("#labelling")).to_contain_text(re.compile(r"9\d\.\d% of unflagged"))
    expect(page.locator("#estimates")).to_contain_text("Not measurements")
    expect(page.locator(".segments")).to_contain_text("From the mix of values")

    expect(page.locator("#status")).to_contain_text(
        re.compile(r"spam: Recall fell from 9\d% to about \d\d%, mostly in channel = sms")
    )
    expect(figure(page, "headline", "Recall since the fall")).to_contain_text("≈")
    expect(page.get_by_role("button", pressed=True)).to_have_text("30s")
    expect(page.locator("#evidence tbody th").first).to_have_text("channel = sms")
    expect(page.locator("#status #misses tbody tr")).to_have_count(6)
    expect(page).to_have_title(re.compile("^Alarm"))
    assert page.evaluate("window.neverReloaded")


@pytest.mark.parametrize(
    "settings",
    [
        {"fields": {"score": "p"}, "labels": {"positive": ["spam"]}},
        {"fields": {"id": ["who", "day"], "predicted": "class"}},
        {"threshold": "served", "fields": {"flagged": "blocked"}},
        {"models": {"default": {"threshold": "served"}}},
        {"threshold": "served", "classes": ["cat", "dog"]},
        {"score_range": [300, 850], "threshold": 600, "positive_scores": "low"},
        {"score_range": [float("-inf"), float("inf")], "threshold": 7},
    ],
)
def test_the_empty_page_shows_events_that_the_monitor_takes(visit, serve, settings):
    served = serve(settings)
    page = visit(served.url)
    for step, title in enumerate(("No predictions yet", "No labels yet")):
        expect(page.locator("#empty h2")).to_have_text(title)
        _, url, _, body = shlex.split(page.locator("pre").nth(step).text_content())
        assert request(url, body.encode()).status == 200
    expect(page.locator("#tp")).to_have_text("1")
    expect(page.locator("#empty")).to_have_count(0)


def test_it_opens_on_the_served_decisions_and_comes_back_to_them(visit, serve):
    served, rows = serve(NO_DELAY | {"threshold": "served"}), scored()
    served.predict([row | {"flagged": row["channel"] == "sms"} for row in rows])
    by_hand = counted([row | {"score": row["channel"] == "sms"} for row in rows], 1)
    page = visit(served.url)
    expect(page.locator("#chosen")).to_have_text("As served")
    assert shown_cells(page) == by_hand
    assert not re.search("NaN|undefined|null|Infinity", page.locator("main").inner_html())
    page.locator("#threshold").fill("30")
    assert shown_cells(page) == counted(rows, shown_threshold(page))
    page.get_by_role("button", name="Back to served").click()
    served.predict(labelled(cells(fn=1), flagged=True))
    expect(page.locator("#tp")).to_have_text(str(by_hand["tp"] + 1))


def test_an_update_keeps_the_slider_the_focus_and_what_was_typed(visit, serve):
    served, first, more = serve(NO_DELAY), scored(), scored(seed=1)
    served.predict(first)
    page = visit(served.url)
    steps = served.get("/v1/report")["models"]["default"]["curve"]["threshold"]
    with page.expect_request(re.compile("curve_at")):
        page.locator("#threshold").fill("3")
    page.get_by_label("Cost of a miss").fill("")
    page.keyboard.type("2.")

    served.predict(more)
    assert steps[3] not in served.get("/v1/report")["models"]["default"]["curve"]["threshold"]
    expect(page.locator("#labelling")).to_contain_text("4,000 of 4,000")
    expect(page.locator("#chosen")).to_have_text(str(steps[3]))
    assert shown_cells(page) == counted(first + more, shown_threshold(page))
    page.keyboard.type("5")
    expect(page.get_by_label("Cost of a miss")).to_have_value("2.5")


def test_it_says_when_the_monitor_is_gone_and_recovers(visit, serve, axe_faults):
    port = free_port()
    served = serve(NO_DELAY, port=port)
    served.predict(labelled(TEXTBOOK))
    page = visit(served.url, failing_requests=True)
    served.kill()
    expect(page.get_by_role("alert")).to_contain_text(re.compile("cannot be reached.*not current"))
    expect(page.locator("#status .badge")).to_have_text("Last seen: No findings")
    assert not axe_faults(page)
    serve(NO_DELAY, port=port)
    expect(page.locator("#status .badge")).to_have_text("No findings")
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_models_in_trouble_come_first_whatever_window_is_chosen(visit, serve):
    own = {"worse": {"windows": ["2h"], "alerts": {"recall_floor": 0.9}}}
    served = serve(NO_DELAY | {"models": own})
    earlier = wall_clock() - 3 * HOUR
    served.predict(labelled(TEXTBOOK, "a", model="fine"))
    served.predict(labelled(cells(fn=5), "b", model="fine", time=earlier))
    served.predict(labelled(cells(tp=50, fn=50), "c", model="worse"))
    page = visit(served.url)
    expect(page.locator("#status h2")).to_have_text(
        "worse: Recall is 50% over the 2h window, under the floor of 90%."
    )
    page.get_by_role("button", name="fine").press("Enter")
    expect(page.locator("#fn")).to_have_text("10")
    page.get_by_role("button", name="1h", exact=True).press("Space")
    expect(page.locator("#fn")).to_have_text("5")
    expect(page.locator(".models button").first).to_contain_text("Under floor")


def test_a_floor_that_is_breached_in_any_window_leads(visit, serve):
    served = serve(NO_DELAY | {"alerts": {"recall_floor": 0.8}})
    served.predict(labelled(cells(tp=150), "earlier", time=wall_clock() - 3 * HOUR))
    served.predict(labelled(cells(tp=5, fn=15)))
    page = visit(served.url)
    expect(page.locator("#status h2")).to_contain_text("25% over the 1h window, under the floor")
    expect(figure(page, "headline", "Recall")).to_have_text("91.2%")
    page.locator("#status h2").get_by_role("button", name="Show").click()
    expect(figure(page, "headline", "Recall")).to_have_text("25.0%")


def test_a_withheld_ratio_stays_withheld_at_every_threshold(visit, serve):
    served = serve(NO_DELAY)
    served.predict([row if row["score"] >= 0.5 else row | {"label": None} for row in scored()])
    page = visit(served.url)
    expect(page.locator("#status")).to_contain_text("no unflagged prediction is labelled")
    expect(page.locator("#labelling")).to_contain_text("100.0% of flagged0.0% of unflagged")
    expect(page.locator("#headline")).to_contain_text("send the labels of the misses")
    page.get_by_label("Prevalence").fill("10")
    last = int(page.locator("#threshold").get_attribute("max"))
    for step in (0, last // 2, last - 5):
        page.locator("#threshold").fill(str(step))
        for title in ("Recall", "Specificity", "NPV", "F1", "Cost"):
            expect(figure(page, "ratios", title)).not_to_contain_text(re.compile(r"\d"))
        has_precision = "%" in figure(page, "ratios", "Precision").text_content()
        assert has_precision == (shown_threshold(page) >= 0.5)
    for section in ("roc", "precision-recall", "scores", "calibration", "advice", "population"):
        expect(page.locator(f"#{section}")).to_contain_text("misses cannot be seen")


def test_it_works_behind_a_prefix_with_a_token(visit, serve, tmp_path):
    (tmp_path / "token").write_text("secret")
    served = serve(args=["--token-file", "token"])
    served.post("/v1/predictions", labelled(TEXTBOOK), {"Authorization": "Bearer secret"})
    assert request(served.url).status == 401
    with prefixed(served.url, "/team/monitor") as url:
        page = visit(url, http_credentials={"username": "anyone", "password": "secret"})
        assert shown_cells(page) == TEXTBOOK
        page.close()


def test_a_replica_says_which_partitions_it_shows(visit, serve):
    served = serve()
    page = visit(served.url)
    data = served.get("/v1/page") | {"partitions": {0: True, 2: False}}
    page.route("**/v1/page*", lambda route: route.fulfill(json=data))
    expect(page.locator("#partitions")).to_contain_text(re.compile(r"\(0, 2\).*left out: 2"))


def test_the_policy_allows_only_the_page_itself(serve):
    served = serve()
    policy = request(served.url).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_the_curve_takes_a_step_on_request(serve):
    served = serve()
    served.predict(labelled(TEXTBOOK))
    curve = served.get("/v1/report?curve_at=0.123")["models"]["default"]["curve"]
    assert 0.123 in curve["threshold"]
    assert request(served.url + "/v1/report?curve_at=high").status == 400
