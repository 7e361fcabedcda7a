"""Users' regular expressions and JSON schemas, compiled so that no pattern backtracks or fetches anything."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jsonschema_rs


def regex(pattern: str, ignore_case: bool = False) -> Any:
    """Raises ValueError for one that RE2 does not take."""
    import re2

    options = re2.Options()
    options.log_errors, options.case_sensitive = False, not ignore_case
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"is not an RE2 pattern: {error.args[0].decode(errors='replace')}") from None


def json_schema(schema: Any) -> "jsonschema_rs.Validator":
    """Raises ValueError for one that is malformed, or refers to another document."""
    return _validator(json.dumps(schema))


@lru_cache(maxsize=64)
def _validator(text: str) -> "jsonschema_rs.Validator":
    # Imported here, since most sets have no schema.
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(text, offline=True, pattern_options=jsonschema_rs.RegexOptions())
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        reason = getattr(error, "message", str(error))[:300]
        if "retrieving it failed" in reason:
            raise ValueError("refers to another document. Copy that into its $defs") from None
        raise ValueError(f"is not a JSON schema: {reason}") from None
