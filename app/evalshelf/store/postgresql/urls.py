"""Turns a database URL into libpq's parameters."""

import re
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import exc, make_url

from evalshelf.contracts.errors import Invalid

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


def parameters(url: str) -> dict[str, Any]:
    url, settings = _for_libpq(re.sub(r"^[\w+]+", "postgresql", url))
    try:
        given: dict[str, Any] = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError) as error:
        # libpq quotes what it stumbled over, which may be the password.
        cause = re.sub(r':? ".*', "", str(error), flags=re.DOTALL).strip()
        raise Invalid(f"The database URL cannot be read: {cause}.") from None
    if settings:
        flags = [re.sub(r"[\\\s]", r"\\\g<0>", f"-c{name}={value}") for name, value in settings.items()]
        given["options"] = " ".join([given.get("options", ""), *flags]).strip()
    return _DEFAULTS | given | _system_certificates(given) | {"client_encoding": "utf8"}


def _for_libpq(url: str) -> tuple[str, dict[str, str]]:
    """Also takes what libpq does not: a password that is not escaped, and server settings in the query."""
    with suppress(exc.ArgumentError, ValueError):
        parsed = make_url(url)
        # Only libpq reads a list of hosts.
        if "," not in (parsed.host or ""):
            query = {name: values[-1] for name, values in parsed.normalized_query.items()}
            parts = {
                "host": unquote(parsed.host or ""),
                "port": parsed.port,
                "user": parsed.username,
                "password": parsed.password,
                "dbname": query.pop("database", parsed.database),
            }
            known = {name: value for name, value in parts.items() if value}
            known |= {name: query.pop(name) for name in query.keys() & _OF_LIBPQ}
            return f"postgresql://?{urlencode(known, quote_via=quote)}", query
    return url, {}


def _system_certificates(given: dict[str, Any]) -> dict[str, str]:
    """The driver brings its own OpenSSL, which does not know where this system keeps them."""
    if given.get("sslrootcert") != "system" or given.get("sslmode", "verify-full") != "verify-full":
        return {}
    return {"sslrootcert": ssl.get_default_verify_paths().cafile or "system", "sslmode": "verify-full"}
