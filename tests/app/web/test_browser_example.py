"""The example of docs/build.md in Chromium, with only the files that the page says to ship."""

import re
import shutil
import textwrap

import pytest

from browsing import CHROMIUM
from card_tennis_training import export
from helpers import ROOT
from javascript import MODULE, hosting, needs_node

EXAMPLE = MODULE.with_name("index.html")
RUNTIME = "node_modules/onnxruntime-web/dist"
SEEDED = "{ let state = 1; Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647; }"
CLICK_EVERY_SHOT = """() => {
    const shots = document.querySelector("#shots");
    new MutationObserver(() => shots.lastChild?.click()).observe(shots, { childList: true });
}"""


def test_the_docs_quote_the_example():
    (quoted,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/build.md").read_text(encoding="utf-8"), re.DOTALL)
    assert textwrap.indent(quoted, "    ") in EXAMPLE.read_text(encoding="utf-8")


@pytest.mark.slow
@needs_node
@pytest.mark.skipif(not CHROMIUM, reason="This needs Chromium.")
def test_it_plays_a_set_in_each_mode_on_each_surface(browser, tmp_path):
    surfaces, folder = ("clay", "hard", "grass"), tmp_path / "app"
    (folder / RUNTIME).mkdir(parents=True)
    for name in ("ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm"):
        shutil.copy(ROOT / RUNTIME / name, folder / RUNTIME)
    for file in (EXAMPLE, MODULE):
        shutil.copy(file, folder)
    for surface in surfaces:
        export("champion", f"{folder}/bots/", surface=surface)

    with hosting(folder) as host, browser.new_context() as window:
        page = window.new_page()
        page.add_init_script(SEEDED)
        page.goto(host.address)
        page.evaluate(CLICK_EVERY_SHOT)
        for mode in ("classic", "random"):
            for surface in surfaces:
                page.select_option("[name=mode]", mode)
                page.select_option("[name=surface]", surface)
                page.click("form button")
                page.wait_for_selector("form:not([hidden])", timeout=120_000)
                assert re.fullmatch(r"You (win, [67]-\d|lose, \d-[67])\.", page.inner_text("#score"))
    assert [path.split("/")[-1] for path in host.asked if "bots" in path] == [
        f"champion_{one}.onnx" for one in surfaces
    ]
