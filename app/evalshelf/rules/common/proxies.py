"""Which proxy a URL is reached through. As in curl, but loopback never has one."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from evalshelf.contracts.errors import Invalid

_SCHEMES = ("http", "https", "socks5", "socks5h")


class Proxy(NamedTuple):
    url: str
    # For messages: without its password.
    name: str


def proxy_for(url: str, proxies: Mapping[str, str]) -> Proxy | None:
    """`proxies` is what `urllib.request.getproxies` gives. One that is not used may be anything."""
    target = urlsplit(url)
    key = next((key for key in (target.scheme, "all") if proxies.get(key)), None)
    exempt = ["localhost", "127.0.0.0/8", "::1", "0.0.0.0", *proxies.get("no", "").replace(",", " ").split()]
    if key is None or any(_covers(entry.lower(), target) for entry in exempt):
        return None
    address, variable = proxies[key].strip(), f"{key.upper()}_PROXY"
    with suppress(ValueError):
        proxy = urlsplit(address if "://" in address else f"http://{address}")
        if proxy.scheme in _SCHEMES and proxy.hostname and proxy.port != 0:
            return Proxy(proxy.geturl(), f"the proxy {proxy.netloc.rpartition('@')[2]} in {variable}")
    raise Invalid(
        f"The proxy in {variable} cannot be used. It must be HOST:PORT, after http://, https://, socks5:// or"
        f" socks5h://. To do without it, add {target.hostname} to NO_PROXY."
    )


def _covers(entry: str, target: SplitResult) -> bool:
    host = (target.hostname or "").rstrip(".")
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    domain = entry.rpartition("://")[2].lstrip("*").strip(".")
    names = f".{host}", f".{host}:{target.port or (443 if target.scheme == 'https' else 80)}"
    return entry == "*" or any(name.endswith(f".{domain}") for name in names)
