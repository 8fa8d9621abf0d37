"""report.html: the outline as one file that needs nothing else."""

import re
from collections.abc import Sequence
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hugiml.protocol import protocol_of
from hugiml.report.blocks import Section
from hugiml.report.charts import PALETTE, Chart
from hugiml.report.outline import PAGE, outline
from hugiml.report.page_data import page_data
from hugiml.results.records import Run
from hugiml.results.summary import Summary

_VARIABLES = {colour: f"var(--{name})" for name, colour in PALETTE.items()}


def page(run: Run, summary: Summary, curves: Sequence[Section] = ()) -> str:
    environment = Environment(
        loader=PackageLoader("hugiml.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    numbers = count()
    return environment.get_template("page.html").render(
        outline=outline(run, summary, PAGE, curves),
        data=page_data(run, summary),
        noun=protocol_of(run).noun,
        selection=run.selection,
        palette=PALETTE,
        inline=lambda chart: _inline(chart, next(numbers)),
    )


def _inline(chart: Chart, number: int) -> Markup:
    """The chart in the page's colours, light or dark, and with ids that no other chart has."""

    def adapted(tag: re.Match[str]) -> str:
        text = re.sub(r'( id="|href="#|url\(#)', rf"\g<1>f{number}-", tag[0])
        return re.sub(r"#[0-9a-f]{6}\b", lambda c: _VARIABLES.get(c[0], c[0]), text)

    # A user's text stands only in the first tag and between tags, so it is left as it is.
    first, _, rest = chart.svg().partition(">")
    return Markup(f"{first}>{re.sub('<[^>]*>', adapted, rest)}")
