from playwright.sync_api import expect

from tests.report.support import as_rows


def test_an_interpolated_recall_is_not_put_at_a_threshold(saved):
    scores = {"v1": [0.9, 0.9, 0.9, 0.1, 0.1], "v2": [1, 1, 1, 1, 0]}
    rows = [
        row | {"model": name}
        for name, score in scores.items()
        for row in as_rows(score=score, label=[1, 1, 0, 0, 0])
    ]
    page, _ = saved(rows, "--compare", "v2", "v1")
    expect(page.locator("#comparison")).to_contain_text(
        "50.0% interpolated between flagging nothing and threshold 0.5, flagging 33.3% of negatives"
    )
