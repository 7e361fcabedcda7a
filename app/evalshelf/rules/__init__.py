"""The rules of the product, as pure functions."""

from pathlib import Path

# The client's functions take and return types from here, so programs may import those by their old paths.
__path__.append(str(Path(__file__).with_name("_released")))
