"""A gate's report: as tables for a terminal, as Markdown and as JUnit XML."""

from evalshelf.client.reports.junit import as_junit
from evalshelf.client.reports.markdown import as_markdown
from evalshelf.client.reports.parts import REGRESSIONS_SHOWN, Block, blocks, headline, rate, way_forward

__all__ = [
    "REGRESSIONS_SHOWN",
    "Block",
    "as_junit",
    "as_markdown",
    "blocks",
    "headline",
    "rate",
    "way_forward",
]
