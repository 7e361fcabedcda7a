"""Where test files are."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OWN = ROOT / "tests" / "data"
RESULTS = OWN / "results"
PUBLIC = ROOT.parent / "shared" / "data"

needs_public_data = pytest.mark.skipif(
    not PUBLIC.is_dir(), reason="the public files are not in ../shared/data"
)
