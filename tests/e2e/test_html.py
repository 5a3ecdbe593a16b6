"""--html, in real Chromium. Set TFREPLAY_SCREENSHOTS to a folder to keep a picture of each page."""

import base64
import os
import shutil
from pathlib import Path

import pytest
from browser import Browser
from harness import ROOT
from scored_runs import fault_flags, scored_run

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>&amp;\u2028"
SETTLE = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Page:
    def __init__(self, browser, work):
        self.browser, self.work = browser, work
        self.evaluate = browser.evaluate

    def open(self, *arguments, status=0):
        self.work.tfreplay(*arguments, "--html", "page.html", "--force", status=status)
        url = (self.work / "page.html").as_uri()
        self.browser.open(url)
        self.evaluate(SETTLE)
        requests = [
            event["params"]["request"]["url"]
            for event in self.browser.events
            if event["method"] == "Network.requestWillBeSent"
        ]
        assert [one for one in requests if not one.startswith("data:")] == [url]
        assert self.browser.errors() == []
        assert not self.evaluate("/undefined|\\[object|NaN (µs|B)/.test(document.body.innerText)")
        self.keep_picture(arguments[0])

    def keep_picture(self, name):
        if folder := os.environ.get("TFREPLAY_SCREENSHOTS"):
            height = self.evaluate("document.documentElement.scrollHeight")
            clip = {"x": 140, "y": 0, "width": 1120, "height": height, "scale": 1}
            shot = self.browser.call(
                "Page.captureScreenshot", clip=clip, captureBeyondViewport=True
            )
            path = Path(folder, f"{self.work.folder.name}-{name}.png")
            path.write_bytes(base64.b64decode(shot["data"]))

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)"
        )

    def column(self, table, number):
        return self.texts(f'table[aria-label="{table}"] td:nth-child({number})')

    def press(self, *keys):
        for key in keys:
            more = {"Tab": {"windowsVirtualKeyCode": 9}, "Enter": {"text": "\r"}}.get(key, {})
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", key=key, **more)
            self.browser.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def tab_to(self, selector):
        for _ in range(120):
            self.press("Tab")
            if self.evaluate(f"document.activeElement.matches({selector!r})"):
                return
        pytest.fail(f"the Tab key does not reach {selector}")

    def read_chart(self, label, *keys):
        selector = f'.plot[aria-label^="{label}"]'
        if not self.evaluate(f"document.activeElement.matches({selector!r})"):
            self.tab_to(selector)
        self.press(*keys)
        return self.evaluate("document.activeElement.nextSibling.textContent")

    def pixels(self, label, tone):
        """How many of a chart's pixels have one of the theme's colours."""
        return self.evaluate(f"""(() => {{
            const canvas = document.querySelector('.plot[aria-label^="{label}"] canvas');
            const wanted = colour("{tone}").trim().match(/\\w\\w/g).map(part => parseInt(part, 16));
            const context = canvas.getContext("2d");
            const data = context.getImageData(0, 0, canvas.width, canvas.height).data;
            let found = 0;
            for (let i = 0; i < data.length; i += 4)
                found += data[i + 3] > 0 && wanted.every((v, k) => Math.abs(v - data[i + k]) < 6);
            return found;
        }})()""")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as browser:
        browser.call("Network.enable")
        browser.call("Emulation.setFocusEmulationEnabled", enabled=True)
        yield browser


@pytest.fixture
def page(browser, work):
    yield Page(browser, work)
    assert browser.errors() == []


def test_replay_compare_and_explain_lead_with_the_answer(work, page):
    work.copy_recording(ROOT / "examples/classifier.py")
    for command in ("replay", "compare"):
        page.open(command, "run.tfreplay", "--set", "grappler=off", status=1)
        assert page.texts("h1")[0].startswith("diverged: 25 calls")
        assert page.read_chart("Error over calls").startswith("call 24: diverged")
        assert page.read_chart("Error over calls", "ArrowLeft").startswith("call 23: ")
        assert page.read_chart("Histogram", "End").endswith("0 within tolerance, 1 beyond")
        assert page.read_chart("Heat map") == "row 1, column 0: no match"
        assert page.read_chart("Heat map", "ArrowRight") == "row 1, column 1: equal"
        assert min(page.pixels(chart, "bad") for chart in ("Histogram", "Heat map")) > 1000

    page.open("explain", "run.tfreplay", "--set", "grappler=off", status=1)
    assert "call 24 diverges at log_probabilities" in page.texts("h1")[0]
    assert page.texts(".culprit text")[0] == "log_probabilities"
    assert "logits" in page.texts(".graph text")


def test_a_page_plots_both_losses_and_lists_changed_predictions(work, page):
    (source, sound), (_, faulty) = scored_run("fit"), scored_run("fit", faulty=True)
    shutil.copy(source, work.folder)
    (work / "tfreplay.toml").write_text('accept = ["gap"]')
    page.open("replay", "run.tfreplay", *fault_flags(), status=1)
    readout = page.read_chart("Loss", "End")
    assert readout.startswith("step 8 ")
    assert [float(part.split()[-1]) for part in readout.split(",")] == pytest.approx(
        [sound["losses"][-1], faulty["losses"][-1]]
    )
    assert min(page.pixels("Loss", tone) for tone in ("first", "second")) > 500
    assert page.column("scores", 4) == ["40"]
    assert page.column("changed rows", 7)[0] == "0"
    assert page.texts(".applied") == ["tfreplay.toml was applied: --accept gap"]
    # A replay's referee does not rule on the results of a custom op.
    page.open("compare", "run.tfreplay", *fault_flags(), status=1)
    assert set(page.column("rulings", 3)) == {"no"}


def test_a_page_lists_what_was_not_checked(page):
    sources = [ROOT / f"tests/fixtures/1/{name}.tfreplay" for name in ("eager", "random")]
    for words, status, accepted in (
        (["replay", sources[0]], 0, "yes"),
        (["replay", *sources], 3, "no"),
        (["explain", sources[1], "--nan"], 3, "no"),
    ):
        page.open(*words, status=status)
        assert page.column("unchecked", 1) == ["unrecorded-eager-ops"]
        assert page.column("unchecked", 3) == [accepted]


def test_light_and_dark(page, session_calls):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour[4:].split(",")[0])

    dark = [{"name": "prefers-color-scheme", "value": "dark"}]
    page.browser.call("Emulation.setEmulatedMedia", features=dark)
    page.open("inspect", session_calls)
    assert brightness() < 50
    assert page.pixels("Timeline", "bad") > 0
    page.tab_to("header button")
    page.press("Enter")
    page.evaluate(SETTLE)
    assert brightness() > 200
    assert page.pixels("Timeline", "bad") > 0
    page.browser.call("Emulation.setEmulatedMedia", features=[])


def test_bench_has_latencies_a_timeline_and_tables_that_sort_and_filter(work, page):
    work.copy_recording(ROOT / "examples/classifier.py")
    page.open(
        "bench", "run.tfreplay", "--set", "threads=1", "--base-set", "threads=2", "--rounds", 6
    )
    report = page.evaluate("JSON.parse(document.getElementById('data').textContent).report")
    assert page.read_chart("Latency").startswith("p50: ")
    page.tab_to('input[aria-label="Filter ops"]')
    page.browser.call("Input.insertText", text="matmul")
    nodes = [op["node"] for op in report["ops"] if "matmul" in (op["node"] + op["op"]).lower()]
    assert 0 < len(nodes) < len(report["ops"])
    assert page.column("ops", 1) == nodes
    page.press("Tab", "Enter")
    assert page.column("ops", 1) == sorted(nodes)
    page.press("Enter")
    assert page.column("ops", 1) == sorted(nodes, reverse=True)
    assert " at " in page.read_chart("Timeline of ops", "End", "+")


def test_watch_and_explain_show_the_nan(work, page):
    work.record("nans.py", "after_a_mask")
    page.open("watch", "run.tfreplay", "--node", "root|loss", "--values")
    assert page.texts(".tiles dd")[0].startswith("root:0 in call")
    assert page.read_chart("Largest value").endswith("2 NaN or infinite")
    page.open("inspect", "watch.tfdump", "--list")
    assert len(page.column("tensors", 1)) == 4
    page.open("explain", "run.tfreplay", "--nan", status=1)
    assert page.texts(".culprit text")[0] == "root"


def test_text_stays_text_and_100_000_calls_stay_light(work, page, session_calls):
    name = "<b onmouseover=alert(1)>.tfreplay"
    work.record("many_calls.py", 100_000, HOSTILE, output=name)
    page.open("inspect", name)
    assert page.read_chart("Timeline", "End", "ArrowLeft").endswith("failed or unfinished")
    page.open("replay", name, "--set", "grappler=off", status=1)
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    assert name in page.texts("header")[0]
    assert page.read_chart("Error over calls", "End", "+", "+").startswith("call 100")
    page.tab_to('input[aria-label="Filter calls"]')
    page.browser.call("Input.insertText", text="99999")
    assert "99999" in page.column("calls", 1)

    (work / "all").mkdir()
    shutil.copy(session_calls, work / "all" / name)
    (work / "all/x.tfreplay").write_text(HOSTILE)
    page.open("replay", "all", status=2)
    assert page.column("sources", 1) == ["all/x.tfreplay", f"all/{name}"]
    page.evaluate("document.querySelectorAll('summary').forEach(one => one.click())")
    page.evaluate(SETTLE)
    assert page.read_chart("Error over calls").endswith("identical")

    page.open("replay", session_calls, "--set", f"env.NOTE={HOSTILE}")
    assert page.column("settings", 3) == [HOSTILE]
    assert page.evaluate("document.querySelectorAll('img, b').length") == 0
    assert page.evaluate("document.scripts.length") == 3
