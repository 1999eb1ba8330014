import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support import shop
from tests.support.vendor import answer

pytestmark = pytest.mark.external
HOSTILE = (
    "</pre></td></title><img src=x onerror=alert(1)><script>alert(2)</script><style>*{display:none}</style>{{7*7}}\u202e"
    + "W" * 150
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WORST_CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => ((v / 255 + .055) / 1.055) ** 2.4)
    .reduce((sum, v, at) => sum + v * [.2126, .7152, .0722][at], .05);
  const behind = node => (c => c.startsWith('rgba(0, 0, 0, 0') ? behind(node.parentElement) : c)(getComputedStyle(node).backgroundColor);
  return Math.min(...[...document.body.querySelectorAll('*')].map(node => light(getComputedStyle(node).color) / light(behind(node)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
}"""


def test_hostile_text_stays_text_in_light_and_dark(project, vendor, tmp_path):
    project.set_policy(shop.policy(vendor.url).replace("reason: Tests", f"reason: '{HOSTILE}'".replace("\u202e", "")))
    checks = shop.CHECKS_TEXT.replace("shipping(100) == 0", "shipping(101) == 0").replace(
        "shipping(250) == 0", "shipping(250) == 0  # <img>"
    )
    plan = shop.plan(checks.replace("== 0\n", f"== 0, {HOSTILE!r}\n"), title=HOSTILE, approach=HOSTILE)
    plan["criteria"] = [{**criterion, "text": HOSTILE} for criterion in plan["criteria"]] + [{"text": HOSTILE}]
    test = {"path": "tests/test_<img>.py", "content": f"def test_it():\n    assert not {HOSTILE!r}\n"}
    remark = shop.remark("minor", "if total >= 100:", shop.SOURCE, HOSTILE, problem=HOSTILE, test=test)
    vendor.script |= {
        "plan": [answer(plan=plan)],
        "implement": [
            shop.write(shop.AFTER.replace("100:", f"100:  # {HOSTILE}")),
            shop.write("x", "<img src=x>.txt"),
            shop.DONE,
        ],
        "review_diff": [answer(findings=[remark, shop.remark(quote="nowhere at all", path=HOSTILE, title=HOSTILE)])],
        "rule": [
            lambda asked: answer(
                rulings=[{**r, "reason": HOSTILE} for r in shop.ruling("reject")(asked).calls[0][1]["rulings"]],
                plan=None,
            )
        ],
    }
    assert project.report("run", HOSTILE).code == 0
    (file := tmp_path / "page.html").write_text(project.planlock("show", "last", "--html").stdout)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET, env={**os.environ})
        backgrounds = set()
        for scheme, width in (("light", 1200), ("dark", 390)):
            page, requests = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 800}), []
            page.on("request", lambda request, requests=requests: requests.append(request.url))
            page.goto(file.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
            assert (requests, page.locator("img, script, body style").count()) == ([file.as_uri()], 0)
            text = page.inner_text("body")
            assert (text.count("<script>alert(2)</script>") >= 14, "\u202e" in text) == (True, False)
            assert "total > 100" in page.locator("tr.added:has-text('total >= 100') + tr.survivor").inner_text()
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(WORST_CONTRAST) >= 4.5
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2
