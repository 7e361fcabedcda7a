"""Where a browser may be sent with a secret."""

import re
from collections.abc import Iterable

_LOOPBACK = re.compile(r"(http://(?:localhost|127\.0\.0\.1|\[::1\]))(?::[0-9]{1,5})?(?=[/?]|\Z)")
# A desktop app may use a scheme of its own, but not one that the browser would run or open.
_UNSAFE_SCHEMES = ("http", "javascript", "data", "vbscript", "blob", "file", "about", "ftp", "ws", "wss")


def is_loopback(uri: str) -> bool:
    return bool(_LOOPBACK.match(uri))


def is_safe(uri: str) -> bool:
    return "#" not in uri and (is_loopback(uri) or uri.partition(":")[0] not in _UNSAFE_SCHEMES)


def is_among(uri: str, registered: Iterable[str]) -> bool:
    """On loopback any port will do, since an app gets a free one each time (RFC 8252, 7.3)."""
    return _compared(uri) in map(_compared, registered)


def _compared(uri: str) -> str:
    uri = re.sub(r"^(https?://[^/?]+)(?=\?|\Z)", r"\1/", uri)
    found = _LOOPBACK.match(uri)
    return found[1] + uri[found.end() :] if found else uri


def on_this_server(path: str, otherwise: str) -> str:
    """Not //host or /\\host, which lead elsewhere."""
    return path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else otherwise
