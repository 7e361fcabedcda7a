"""Turns a database URL into libpq's parameters."""

import re
import ssl
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from evalshelf.contracts.errors import Invalid

# Unlike libpq, it takes a name and a password that are not escaped.
_URL = re.compile(
    r"[\w+]+://(?:(?P<user>[^:/?]*)(?::(?![^@]*\?\w+=)(?P<password>.*?))?@)?"
    r"(?P<hosts>[^/?@]*)(?:/(?P<dbname>[^?]*))?(?:\?(?P<query>.*))?"
)
# `ssl=true` is libpq's too, but only in a URL.
_OF_LIBPQ = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()} | {"ssl"}
# Keepalives find a host that has vanished within half a minute, where the system would take two hours.
_DEFAULTS = {
    "connect_timeout": 10,
    "fallback_application_name": "evalshelf",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}


class Target(NamedTuple):
    parameters: dict[str, Any]
    # What the query holds beside libpq's parameters, such as `search_path`.
    settings: dict[str, str]


def read(url: str) -> Target:
    if (parts := _URL.fullmatch(url.strip())) is None:
        raise Invalid("The database URL cannot be read.")
    pairs = parse_qsl(parts["query"] or "")
    query = {name: unquote(parts[name]) for name in ("user", "password", "dbname") if parts[name]}
    query |= {"dbname" if name == "database" else name: value for name, value in pairs if name != "host"}
    # Only before the query may a host have its port with it.
    named = [value for name, value in pairs if name == "host"]
    hosts = ",".join(quote(host, safe="" if host[0] in "/@" else ":[],") for host in named) or parts["hosts"]
    own = {name: query.pop(name) for name in query.keys() & _OF_LIBPQ}
    try:
        given: dict[str, Any] = conninfo_to_dict(f"postgresql://{hosts}?{urlencode(own, quote_via=quote)}")
    except (psycopg.ProgrammingError, UnicodeError) as error:
        # libpq quotes what it stumbled over, which may hold the password.
        cause = re.sub(r':? ".*', "", str(error), flags=re.DOTALL).strip()
        raise Invalid(f"The database URL cannot be read: {cause}.") from None
    return Target(_DEFAULTS | given | _system_certificates(given) | {"client_encoding": "utf8"}, query)


def _system_certificates(given: dict[str, Any]) -> dict[str, str]:
    """The driver brings its own OpenSSL, which does not know where this system keeps them."""
    if given.get("sslrootcert") != "system" or given.get("sslmode", "verify-full") != "verify-full":
        return {}
    return {"sslrootcert": ssl.get_default_verify_paths().cafile or "system", "sslmode": "verify-full"}
