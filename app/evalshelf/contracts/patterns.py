"""Users' regular expressions and JSON schemas, compiled so that no pattern backtracks or fetches anything."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from evalshelf.contracts import limits

if TYPE_CHECKING:
    import jsonschema_rs

_ROOT = "json-schema:///"
# Keywords of which every schema may apply to one value, and those of which only one does.
_ALL_OF_THEM = "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies", "patternProperties"
_ONE_OF_THEM = "properties", "prefixItems"
_SINGLE = (
    *("not", "if", "then", "else", "items", "contains", "propertyNames", "contentSchema"),
    *("additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems"),
)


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
        found = jsonschema_rs.validator_for(text, offline=True, pattern_options=jsonschema_rs.RegexOptions())
        schema = json.loads(text)
        steps = _Steps(jsonschema_rs.Registry([(_ROOT, schema)]).resolver(_ROOT)).of(schema)
    except RecursionError:
        raise ValueError("has too long a chain of references") from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        reason = getattr(error, "message", str(error))[:300]
        if "retrieving it failed" in reason:
            raise ValueError("refers to another document. Copy that into its $defs") from None
        raise ValueError(f"is not a JSON schema: {reason}") from None
    if steps > limits.SCHEMA_STEPS:
        raise ValueError(f"applies more than the limit of {limits.SCHEMA_STEPS:,} schemas to one value")
    return found


class _Steps:
    """The most schemas that apply on the way to one value. A few references can double that 40 times."""

    def __init__(self, resolver: "jsonschema_rs.Resolver") -> None:
        self.resolver = resolver
        self.known: dict[str, int] = {}

    def of(self, schema: Any) -> int:
        if isinstance(schema, list):
            return sum(map(self.of, schema))
        if not isinstance(schema, dict):
            return 0
        return (
            1
            + sum(self.of(schema.get(name)) for name in _SINGLE)
            + sum(sum(self._each(schema.get(name))) for name in _ALL_OF_THEM)
            + sum(max(self._each(schema.get(name)), default=0) for name in _ONE_OF_THEM)
            + sum(self._behind(schema[name]) for name in ("$ref", "$dynamicRef") if name in schema)
        )

    def _each(self, group: Any) -> list[int]:
        return list(map(self.of, group.values() if isinstance(group, dict) else group or ()))

    def _behind(self, reference: str) -> int:
        import jsonschema_rs

        if reference not in self.known:
            # A schema that holds itself counts once, and so does one that is relative to an inner `$id`.
            self.known[reference] = 1
            with suppress(jsonschema_rs.ReferencingError):
                self.known[reference] = self.of(self.resolver.lookup(reference).contents)
        return self.known[reference]
