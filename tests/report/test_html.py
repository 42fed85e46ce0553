import re

import pytest

from k8slint.report.html import render_html
from tests.browser import browsing

TEXT_COLOURS = ("text", "muted", "good", "warn", "bad")


def luminance(page, name):
    colour = page.evaluate("name => getComputedStyle(document.body).getPropertyValue(name)", f"--{name}")
    channels = (int(pair, 16) / 255 for pair in re.findall(r"\w\w", colour))
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_page_follows_the_scheme_and_text_has_wcag_contrast(open_page, scheme):
    page = open_page(render_html("base.html"), scheme)
    assert (luminance(page, "page") > 0.5) == (scheme == "light")
    for text in TEXT_COLOURS:
        for ground in ("page", "card"):
            darker, lighter = sorted((luminance(page, text), luminance(page, ground)))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (text, ground)


def test_policy_stops_a_script(program, tmp_path):
    html = render_html("base.html").replace("<main>", "<main><script>document.title = 'ran'</script>")
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with pytest.raises(AssertionError, match="Content Security Policy"), browsing(chromium, tmp_path) as open_html:
        title = open_html(html).title()
    assert title == "k8slint"
