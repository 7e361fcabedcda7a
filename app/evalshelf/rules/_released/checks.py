from evalshelf.rules.scoring.checks import BUILT_IN
from evalshelf.rules.scoring.findings import Finding, skipped, verdict

__all__ = ["BUILT_IN", "Finding", "skipped", "verdict"]
