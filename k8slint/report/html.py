"""Self-contained HTML pages: no script, no request, and every value from the input stays text.

A page extends templates/base.html. Its policy allows only the one style sheet, by hash, so a `style`
attribute has no effect: draw with SVG attributes, and colour with classes.
"""

from __future__ import annotations

from base64 import b64encode
from functools import cache
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from k8slint.hints import Any
from k8slint.kube.wording import counted
from k8slint.report.escaping import printable
from k8slint.version import __version__


def render_html(template: str, **context: Any) -> str:
    """The page is pure ASCII, so it survives a redirect in any shell's encoding."""
    page = _environment().get_template(template).render(context)
    return page.encode("ascii", "xmlcharrefreplace").decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("k8slint.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"policy_hash": _policy_hash, "counted": counted}
    environment.globals["k8slint_version"] = __version__
    return environment


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _policy_hash(style_sheet: str) -> str:
    return f"sha256-{b64encode(sha256(style_sheet.encode()).digest()).decode()}"
