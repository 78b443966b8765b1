"""The page in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from ansible_collections.berth.infra.plugins.module_utils._audit import page
from tests.support.audit import troubled

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# The page allows no script, so another page holds it in a frame as wide as a phone, and measures it from outside.
HOLDER = """<!DOCTYPE html><meta charset="utf-8"><script>
function measure(frame) {
  const doc = frame.contentDocument, all = selector => [...doc.querySelectorAll(selector)];
  const style = frame.contentWindow.getComputedStyle(doc.body);
  all("details").forEach(details => details.open = true);
  document.body.textContent = JSON.stringify({
    heading: doc.querySelector("h1").innerText,
    overflow: doc.documentElement.scrollWidth - doc.documentElement.clientWidth,
    maps: all("svg.map").filter(map => map.getBoundingClientRect().height > 0).length,
    bars: all(".bar i").slice(0, 3).map(bar => Math.round(100 * bar.offsetWidth / bar.parentNode.clientWidth)),
    foreign: all("#users, script, link, img, [src], [href]:not([href^='#'])").length,
    quoted: doc.body.textContent.includes('<i id=users>R&D "west"</i> {{ 6 * 7 }}'),
    greens: [style.color, style.backgroundColor].map(colour => Number(colour.split(",")[1])),
  });
}
</script><iframe width="360" onload="measure(this)" srcdoc="PAGE"></iframe>"""


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
@pytest.mark.parametrize(("dark", "more"), [(False, 1000), (True, 0)])
def test_the_page_fits_a_phone_and_shows_users_text_as_text(tmp_path, dark, more):
    audit, holder = troubled(more=more), tmp_path / "holder.html"
    holder.write_text(HOLDER.replace("PAGE", html.escape(page.render(audit))), encoding="utf-8")
    flags = [
        *FLAGS,
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--blink-settings=preferredColorScheme={int(not dark)}",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    run = subprocess.run([CHROMIUM, *flags, "--dump-dom", holder.as_uri()], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", run.stdout)[1]))
    ink, paper = seen.pop("greens")
    assert (ink - paper if dark else paper - ink) > 180
    assert seen == {
        "heading": f"▲ {6 + more} findings",
        "overflow": 0,
        "maps": 4 + more,
        "bars": [46, 1, 91],
        "foreign": 0,
        "quoted": True,
    }
