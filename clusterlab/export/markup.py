"""Render HTML from autoescaping templates. The app and the report share the macros."""

import jinja2

from clusterlab.explanation.crosstab import MARKS
from clusterlab.explanation.traits import format_percent
from clusterlab.figures.style import to_rgba
from clusterlab.runtime.formatting import format_count, format_list

MAX_ROWS, MAX_CLUSTERS = 300, 30
_MAX_SHADED_EFFECT = 1.5
"""The effect, in standard deviations, at which cell shading saturates."""
_ABOVE_COLOR, _BELOW_COLOR = "#8460E0", "#7F868F"
"""Purple and gray, which cannot be mistaken for the colors of the first clusters."""


def compute_shading(effect: float) -> tuple[str, float]:
    """Return the color and opacity of a profile cell, light enough for legible text."""
    color = _ABOVE_COLOR if effect > 0 else _BELOW_COLOR
    return color, round(0.55 * min(abs(float(effect)) / _MAX_SHADED_EFFECT, 1.0), 2)


def compute_opaque_shading(effect: float) -> str:
    """Return the shading for `effect` blended onto white, as six hex digits."""
    color, opacity = compute_shading(effect)
    return bytes(
        round(255 + opacity * (channel - 255)) for channel in bytes.fromhex(color[1:])
    ).hex()


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    counted=format_count,
    listed=format_list,
    percent=format_percent,
    mark=MARKS.get,
    shading=lambda effect: to_rgba(*compute_shading(effect)),
)
TEMPLATES.globals.update(MOST_LINES=MAX_ROWS, MOST_CLUSTERS=MAX_CLUSTERS)


def render_macro(name: str, *arguments: object) -> str:
    """Render the macro `name` of `parts.html` with `arguments`."""
    return str(getattr(TEMPLATES.get_template("parts.html").module, name)(*arguments))
