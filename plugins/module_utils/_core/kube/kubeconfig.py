"""Read a kubeconfig into an ``Endpoint``, in memory.

The ``kubernetes`` package's loader is kept for login plugins only. It leaves keys in temporary
files when a worker is forked, and cannot be told that a kubeconfig is someone else's input.
"""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ..errors import BerthError, InvalidInput
from ..limits import check_value
from ..reasons import Reason
from ..safe_yaml import parse_yaml
from ..task.options import as_bool, as_path, as_text, is_unset
from ..task.redaction import quoted

MAX_BYTES = 4 * 1024 * 1024
_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
_FILES = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_PLUGINS = ("exec", "auth-provider")
_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F:.]*:[0-9a-fA-F:.]*(%[\w.-]+)?")
_LONGEST_URL = 2048
_LONGEST_LINE = 65536
_MOST_GROUPS = 100
_NAMES_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # What Go refuses in a header.


class Empty(InvalidInput):
    """A kubeconfig with no entry at all."""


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
    cert: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    plugin: Mapping[str, Any] | None = field(default=None, repr=False)
    impersonate: tuple[str, tuple[str, ...]] | None = None
    of_tenant: bool = field(default=False, compare=False)
    """Whether a tenant may control the server. Its replies then have the lower limits."""


def _is_host(name: str) -> bool:
    """Whether it is an address or a name that DNS and TLS can carry."""
    try:
        return len(name.encode("idna")) <= 254 and bool(_HOST.fullmatch(name))
    except UnicodeError:
        return False


def _is_url(url: str, *schemes: str) -> bool:
    if len(url) > _LONGEST_URL or " " in url or not url.isprintable():
        return False
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and _is_host(parts.hostname or "") and parts.port != 0
    except ValueError:
        return False


def server_url(value: object, name: str) -> str:
    """An http(s) URL without trailing slashes."""
    url = str(value).strip().rstrip("/")
    if not _is_url(url, "http", "https") or "@" in urlsplit(url).netloc:
        raise InvalidInput(f"{name} must be a URL such as https://host:6443, without a login in it.")
    return url


def read_file(path: str, name: str) -> str:
    """A small text file, in any of the encodings that editors and PowerShell write."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return decode(file.read(MAX_BYTES + 1), name)
    except (OSError, ValueError) as error:
        # Content given in place of a path may be a credential, so only a plausible path is quoted.
        shown = path if os.path.isdir(os.path.dirname(os.path.expanduser(path))) and len(path) < 200 else "the file"
        raise InvalidInput(f"{name}: cannot read {shown}: {getattr(error, 'strerror', 'not a path')}.") from None


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name} is larger than the limit of 4 MiB. Trim it with kubectl config view --minify.")
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def load(source: Any, name: str, context: str | None = None) -> Endpoint:
    """The user's own kubeconfig: a dict, its text, or paths joined as in ``KUBECONFIG``."""
    if isinstance(source, str) and "\n" not in source.strip() and not source.lstrip().startswith("{"):
        paths = [as_path(path, name) for path in source.strip().split(os.pathsep) if path]
        present = [path for path in paths if os.path.exists(path)] or paths[:1]
        documents = [(parse_yaml(read_file(path, name), name), os.path.dirname(path)) for path in present]
    else:
        check_value(source, name)
        text = source if isinstance(source, str) else repr(source)
        decode(text.encode(errors="replace"), name)
        documents = [(parse_yaml(source, name) if isinstance(source, str) else source, "")]
    return _select(documents, name, context, trusted=True)


def load_foreign(data: bytes, name: str, context: str | None = None, *, trusted: bool = False) -> Endpoint:
    """A kubeconfig that someone else wrote. Unless ``trusted``, it may run no program and read no file."""
    return _select([(parse_yaml(decode(data, name), name), "")], name, context, trusted=trusted)


def _merge(documents: Sequence[tuple[Any, str]], name: str) -> dict[tuple[str, str], dict[str, Any]]:
    """All entries by section and name. As in kubectl, the first wins and paths are relative to their file."""
    entries: dict[tuple[str, str], dict[str, Any]] = {}
    for document, folder in documents:
        try:
            for plural, section in _SECTIONS.items():
                for entry in (document or {}).get(plural) or ():
                    body = {key: value for key, value in (entry.get(section) or {}).items() if not is_unset(value)}
                    body |= {key: os.path.join(folder, body[key]) for key in _FILES if key in body}
                    own_name = _entry_name(entry["name"] or "", f"{name}: the name of a {section}")
                    entries.setdefault((section, own_name), body | {"folder": folder})
        except (AttributeError, KeyError, TypeError):
            raise InvalidInput(f"{name} is not a kubeconfig: it needs lists of named clusters and contexts.") from None
    return entries


def _entry_name(value: object, field: str) -> str:
    """A list or a mapping is refused, as a message would quote whatever credential it holds."""
    if isinstance(value, (Mapping, list, tuple, set, bytes)):
        raise InvalidInput(f"{field} must be text. Check its indentation.")
    return str(value)


def _select(documents: Sequence[tuple[Any, str]], name: str, context: str | None, *, trusted: bool) -> Endpoint:
    entries = _merge(documents, name)
    if not entries and not context:
        raise Empty(f"{name} is empty, so it selects no context. Give a whole kubeconfig.")

    def entry(section: str, reference: object) -> dict[str, Any]:
        wanted = _entry_name(reference or "", f"{name}: the name of a {section}")
        if (section, wanted) not in entries:
            known = ", ".join([quoted(key[1])[1:-1] for key in entries if key[0] == section][:_NAMES_SHOWN]) or "none"
            problem = f"has no {section} {quoted(wanted)}" if wanted else f"selects no {section}"
            raise InvalidInput(f"{name} {problem}. Its {section}s are: {known}.")
        return entries[section, wanted]

    only = [key[1] for key in entries if key[0] == "context"]
    currents = (document.get("current-context") for document, _ in documents if document)
    chosen = entry("context", context or next(filter(None, currents), only[0] if len(only) == 1 else None))
    cluster = entry("cluster", chosen.get("cluster"))
    user = entry("user", chosen["user"]) if "user" in chosen else {}
    unsafe = [key for key in (*_PLUGINS, *_FILES) if key in user or key in cluster]
    if unsafe and not trusted:
        raise BerthError(
            Reason.UNSAFE_KUBECONFIG, f"{name} uses {', '.join(unsafe)}, which would run or read local files."
        )
    return _endpoint(cluster, user, name)


def _pem(entry: Mapping[str, Any], key: str, name: str) -> str | None:
    if f"{key}-data" not in entry:
        return read_file(entry[key], f"{name}: {key}") if key in entry else None
    try:
        return base64.b64decode("".join(str(entry[f"{key}-data"]).split()), validate=True).decode("ascii")
    except ValueError:
        raise InvalidInput(f"{name}: {key}-data must be PEM text in base64.") from None


def _line(value: object, field: str) -> str:
    """Text that is safe in a request's header."""
    text = as_text(value, field).strip()
    if len(text) > _LONGEST_LINE or _CONTROL.search(text):
        raise InvalidInput(f"{field} must be one line of at most {_LONGEST_LINE:,} characters.")
    return text


def _impersonation(user: Mapping[str, Any], name: str) -> tuple[str, tuple[str, ...]] | None:
    if "as" not in user:
        return None
    groups = user.get("as-groups", [])
    if not isinstance(groups, list) or len(groups) > _MOST_GROUPS:
        raise InvalidInput(f"{name}: as-groups must be a list of at most {_MOST_GROUPS} names.")
    return _line(user["as"], f"{name}: as"), tuple(_line(group, f"{name}: as-groups") for group in groups)


def _endpoint(cluster: Mapping[str, Any], user: Mapping[str, Any], name: str) -> Endpoint:
    def text(entry: Mapping[str, Any], key: str) -> str | None:
        return _line(entry[key], f"{name}: {key}") if key in entry else None

    insecure = as_bool(cluster.get("insecure-skip-tls-verify", False), f"{name}: insecure-skip-tls-verify")
    ca = _pem(cluster, "certificate-authority", name)
    if ca and insecure:
        raise InvalidInput(f"{name} has both certificate-authority-data and insecure-skip-tls-verify. Remove one.")
    tls_server_name, proxy = text(cluster, "tls-server-name"), text(cluster, "proxy-url")
    if tls_server_name and not _is_host(tls_server_name):
        raise InvalidInput(f"{name}: tls-server-name must be a host name such as api.example.com.")
    if proxy and not _is_url(proxy, "http", "https", "socks4", "socks4a", "socks5", "socks5h"):
        raise InvalidInput(f"{name}: proxy-url must be a URL such as http://proxy.example.com:3128.")
    return Endpoint(
        server=server_url(cluster.get("server", ""), f"{name}: server"),
        ca=ca,
        insecure=insecure,
        tls_server_name=tls_server_name,
        disable_compression=as_bool(cluster.get("disable-compression", False), f"{name}: disable-compression"),
        proxy=proxy,
        cert=_pem(user, "client-certificate", name),
        key=_pem(user, "client-key", name),
        token=text(user, "token"),
        token_file=text(user, "tokenFile"),
        username=text(user, "username"),
        password=text(user, "password"),
        plugin={"user": user, "cluster": cluster} if any(key in user for key in _PLUGINS) else None,
        impersonate=_impersonation(user, name),
        of_tenant=True,
    )
