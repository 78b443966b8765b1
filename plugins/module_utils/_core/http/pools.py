"""The urllib3 connections to an endpoint, with its proxy and its TLS settings."""

from __future__ import annotations

import warnings
from typing import Any
from urllib.parse import unquote, urlsplit

from ..errors import InvalidInput
from ..libraries import optional
from ..task.options import from_environment
from ..task.redaction import Secrets
from . import deadline, login
from .endpoint import Endpoint
from .no_proxy import exempts

with optional():
    import urllib3

_KEPT_CONNECTIONS = 64
_KEPT_FOR_A_TENANT = 4  # One thread visits it, and each place in a pool costs time to make and to close.


def is_loopback(url: str) -> bool:
    """Whether the URL names this machine. As in kubectl, the environment's proxy does not apply then."""
    host = str(urlsplit(url).hostname)
    return host in ("localhost", "::1") or host.startswith("127.")


def allow_insecure() -> None:
    """Silence urllib3's warning for each request, as the user has turned the check off knowingly."""
    warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)


def manager_for(endpoint: Endpoint, secrets: Secrets) -> Any:
    scheme = urlsplit(endpoint.server).scheme
    proxy, no_proxy = endpoint.proxy, endpoint.no_proxy
    if not proxy and not is_loopback(endpoint.server):
        proxy = _environments_proxy(scheme)
        no_proxy = no_proxy or environments_no_proxy()
    secrets.add_url(proxy)
    if proxy and exempts(no_proxy or "", endpoint.server):
        proxy = None
    manager = _proxy_manager(proxy) if proxy else urllib3.PoolManager()
    deadline.enforce_in(manager)
    manager.connection_pool_kw["maxsize"] = _KEPT_FOR_A_TENANT if endpoint.of_tenant else _KEPT_CONNECTIONS
    if scheme == "https":
        context = login.tls_context(endpoint)
        manager.connection_pool_kw.update(
            ssl_context=context, cert_reqs=context.verify_mode, server_hostname=endpoint.tls_server_name
        )
    if endpoint.insecure:
        allow_insecure()
    return manager


def close(manager: Any) -> None:
    for key in manager.pools.keys():  # noqa: SIM118  # The container refuses plain iteration.
        manager.pools[key].close()  # Forgetting a pool would leave its connections to the garbage collector.
    manager.clear()


def environments_no_proxy() -> str | None:
    return from_environment("NO_PROXY", "no_proxy")


def _environments_proxy(scheme: str) -> str | None:
    """As in kubectl, ``proxy.example.com:3128`` is an HTTP proxy."""
    proxy = from_environment(f"{scheme.upper()}_PROXY", f"{scheme}_proxy")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _proxy_manager(proxy: str) -> Any:
    try:
        parts = urlsplit(proxy)
        if parts.scheme.startswith("socks"):
            return _socks_manager(proxy)
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        headers = urllib3.make_headers(proxy_basic_auth=pair) if parts.username else None
        return urllib3.ProxyManager(proxy, proxy_headers=headers)
    except (ValueError, urllib3.exceptions.HTTPError):
        raise InvalidInput("proxy must be a URL such as http://proxy.example.com:3128.") from None


def _socks_manager(proxy: str) -> Any:
    try:
        from urllib3.contrib.socks import SOCKSProxyManager
    except ImportError:
        raise InvalidInput("A SOCKS proxy needs the Python package PySocks. Install it.") from None
    return SOCKSProxyManager(proxy.replace("socks5://", "socks5h://", 1))  # As in kubectl, it resolves the name.
