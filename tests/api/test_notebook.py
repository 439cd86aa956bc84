"""What a notebook does with `_repr_html_`: it puts the text into a page of its own."""

import pandas as pd
from playwright.sync_api import expect

from monitor import evaluate
from tests.page.conftest import browser

__all__ = ["browser"]

NAME = '"></iframe><h1>&amp;'


def test_each_result_shows_its_own_page_and_leaves_the_notebook_alone(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    rows = pd.DataFrame({"score": [0.9, 0.6, 0.1] * 50, "label": [1, 1, 0] * 50})
    results = evaluate(rows.assign(model="first")), evaluate(rows.assign(model=NAME))
    for each in results:
        page.evaluate(
            "text => document.body.insertAdjacentHTML('beforeend', text)", each._repr_html_()
        )
    for number, name in enumerate(("first", NAME)):
        expect(page.locator("iframe").nth(number).content_frame.locator("#page")).to_contain_text(
            name
        )
    slider = page.locator("iframe").first.content_frame.locator("input[type=range]").first
    before = slider.input_value()
    slider.press("End")
    expect(slider).not_to_have_value(before)
    assert page.locator("body > *").count() == 2
    assert errors == []
