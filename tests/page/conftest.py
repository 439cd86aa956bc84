"""A real Chromium that can reach nothing but loopback."""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from monitor.outputs.page.document import offline_page
from monitor.report.build import build_report
from tests.support.node import link_package
from tests.support.outside import program
from tests.support.rows import json_lines
from tests.support.served import run

NETWORK_OFF = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
]
PATIENCE = 120_000


# Playwright holds the thread's event loop, so it must be gone before other modules' tests run.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NETWORK_OFF)


@pytest.fixture
def visit(browser, serve):
    """Opens a page. A console error, or a request for anything outside it, fails the test.

    It depends on `serve` so that pages close before their monitors stop.
    """
    complaints = []

    def open_page(url, failing_requests=False, **options):
        context = contexts.enter_context(browser.new_context(**options))
        context.set_default_timeout(PATIENCE)
        page = context.new_page()

        def on_console(message):
            expected = failing_requests and message.text.startswith("Failed to load resource")
            if message.type in ("error", "warning") and not expected:
                complaints.append(message.text)

        def on_request(request):
            if not request.url.startswith(url):
                complaints.append(request.url)

        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.goto(url)
        expect(page.locator("main")).to_be_visible()
        return page

    with ExitStack() as contexts:
        yield open_page
    assert not complaints


@pytest.fixture
def axe_faults(tmp_path):
    """Gives a page's serious faults of accessibility, in light and in dark."""
    link_package(tmp_path, "axe-core")
    source = (tmp_path / "node_modules/axe-core/axe.min.js").read_text()

    def faults(page):
        page.evaluate(source)
        found = []
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            options = {"resultTypes": ["violations"], "preload": False}
            found += page.evaluate("options => axe.run(options)", options)["violations"]
        serious = (each for each in found if each["impact"] in ("serious", "critical"))
        return [(each["id"], each["nodes"][0]["html"]) for each in serious]

    return faults


@pytest.fixture
def drawn(visit, tmp_path):
    """Opens the page for what an in-process monitor holds, and gives it with the default model."""

    def open_drawn(monitor):
        out, report = (
            tmp_path / "drawn.html",
            build_report(monitor.shards.snapshot_with_history(None)),
        )
        out.write_text(offline_page(report, monitor.shards.latest_misses(None), "UTC"))
        return visit(out.as_uri(), offline=True), report.models["default"]

    return open_drawn


@pytest.fixture
def saved(visit, tmp_path):
    """Runs `report --html` on rows, and gives the open file with the report's models."""

    def open_saved(rows, *args, **options):
        source, out = tmp_path / "rows.jsonl", tmp_path / "report.html"
        source.write_bytes(json_lines(rows))
        result = run("report", "--predictions", source, "--json", "--html", out, *args)
        assert result.returncode == 0, result.stderr
        return visit(out.as_uri(), offline=True, **options), json.loads(result.stdout)["models"]

    return open_saved
