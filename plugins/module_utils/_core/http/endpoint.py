"""Where a server is and how to log in, and the checks on its address."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ..errors import InvalidInput

_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F:.]*:[0-9a-fA-F:.]*(%[\w.-]+)?")
_LONGEST_URL = 2048


@dataclass(frozen=True)
class LoginPlugin:
    """The entries of a kubeconfig whose user has ``exec`` or ``auth-provider``."""

    user: Mapping[str, Any]
    cluster: Mapping[str, Any]
    name: str = ""
    path: str | None = None
    """The file that has the user of that name, if the kubeconfig came from one."""

    @property
    def identity(self) -> str:
        """Equal for plugins that give the same credential. It holds secrets."""
        program = self.user.get("exec")
        sees_cluster = isinstance(program, Mapping) and program.get("provideClusterInfo")
        return repr((self.user, self.path, self.cluster if sees_cluster else None))


@dataclass(frozen=True)
class Impersonation:
    user: str
    uid: str | None = None
    groups: tuple[str, ...] = ()
    extra: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Endpoint:
    """Where an API server is, and how to log in. Certificates and keys are PEM text."""

    server: str
    ca: str | None = None
    insecure: bool = False
    tls_server_name: str | None = None
    disable_compression: bool = False
    proxy: str | None = field(default=None, repr=False)
    no_proxy: str | None = None
    """The hosts that are exempt. ``NO_PROXY`` stands in for it only with the environment's own proxy."""
    cert: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    plugin: LoginPlugin | None = field(default=None, repr=False)
    impersonate: Impersonation | None = None
    of_tenant: bool = field(default=False, compare=False)
    """Whether a tenant may control the server. Its replies then have the lower limits."""


def is_host(name: str) -> bool:
    """Whether it is an address or a name that DNS and TLS can carry."""
    try:
        return len(name.encode("idna")) <= 254 and bool(_HOST.fullmatch(name))
    except UnicodeError:
        return False


def is_url(url: str, *schemes: str) -> bool:
    if len(url) > _LONGEST_URL or " " in url or not url.isprintable():
        return False
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and is_host(parts.hostname or "") and parts.port != 0
    except ValueError:
        return False


def server_url(value: object, name: str) -> str:
    """An http(s) URL without trailing slashes."""
    url = str(value).strip().rstrip("/")
    if not is_url(url, "http", "https") or "@" in urlsplit(url).netloc:
        raise InvalidInput(f"{name} must be a URL such as https://host:6443, without a login in it.")
    return url
