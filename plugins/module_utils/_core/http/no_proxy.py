"""Which servers a ``NO_PROXY`` list exempts, by kubectl's rules.

requests has a function for this, but it edits the process's environment while it runs, which threads cannot share.
"""

from __future__ import annotations

from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}


def exempts(no_proxy: str, server: str) -> bool:
    url = urlsplit(server)
    host, port = url.hostname or "", url.port or _DEFAULT_PORTS.get(url.scheme)
    entries = (entry.strip().lower() for entry in no_proxy.split(","))
    return any(_matches(entry.removesuffix(f":{port}"), host) or _holds(entry, host) for entry in entries if entry)


def _matches(entry: str, host: str) -> bool:
    """A name stands for itself and its subdomains, and with a leading dot for those alone."""
    if entry == "*" or entry.strip("[]") == host:
        return True
    return host.endswith("." + entry.removeprefix("*").removeprefix("."))


def _holds(entry: str, host: str) -> bool:
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        return False
