"""Read a kubeconfig into an ``Endpoint``, in memory and by kubectl's rules.

The ``kubernetes`` package's loader differs from kubectl in whom it logs in as, leaves keys in temporary files,
and cannot be told that a kubeconfig is someone else's input.
"""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..errors import BerthError, InvalidInput
from ..http.endpoint import Endpoint, Impersonation, LoginPlugin, is_host, is_url, server_url
from ..limits import check_value
from ..reasons import Reason
from ..safe_yaml import parse_yaml
from ..task.options import as_bool, as_path, as_text, is_unset
from ..task.redaction import quoted
from ..text_files import decode, read_file

_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
_FILES = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_PLUGINS = ("exec", "auth-provider")
_LONGEST_LINE = 65536
_MOST_NAMES = 100
_NAMES_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # What Go refuses in a header.

Entry = dict[str, Any]
"""The settings of one cluster, user or context."""


class Empty(InvalidInput):
    """A kubeconfig with no entry at all."""


class _Document(NamedTuple):
    content: Any
    path: str | None = None

    @property
    def folder(self) -> str:
        """What the paths in it are relative to."""
        return os.path.dirname(self.path or "")


def load(source: Any, name: str, context: str | None = None) -> Endpoint:
    """The user's own kubeconfig: a dict, its text, or paths joined as in ``KUBECONFIG``."""
    documents = _from_files(source, name) if _is_paths(source) else [_from_content(source, name)]
    return _select(documents, name, context, trusted=True)


def load_foreign(data: bytes, name: str, context: str | None = None, *, trusted: bool = False) -> Endpoint:
    """A kubeconfig that someone else wrote. Unless ``trusted``, it may run no program and read no file."""
    return _select([_Document(parse(decode(data, name), name))], name, context, trusted=trusted)


def parse(text: str, name: str) -> Any:
    """Templates often leave a ``---`` at the end, which kubectl passes over."""
    return parse_yaml(text.rstrip().removesuffix("\n---"), name)


def _is_paths(source: Any) -> bool:
    return isinstance(source, str) and "\n" not in source.strip() and not source.lstrip().startswith("{")


def _from_files(joined: str, name: str) -> list[_Document]:
    """As in kubectl, a missing file is passed over. If all are missing, the first is reported."""
    paths = [as_path(path, name) for path in joined.strip().split(os.pathsep) if path]
    present = [path for path in paths if os.path.exists(path)]
    return [_Document(parse(read_file(path, name), name), path) for path in present or paths[:1]]


def _from_content(source: Any, name: str) -> _Document:
    check_value(source, name)
    is_text = isinstance(source, str)
    text = source if is_text else repr(source)
    decode(text.encode(errors="replace"), name)  # For its limit on size.
    return _Document(parse(source, name) if is_text else source)


class _Merged:
    """The entries of all documents, by section and name. As in kubectl, the first of a name wins."""

    def __init__(self, documents: Sequence[_Document], name: str) -> None:
        self._name = name
        self._sections: dict[str, dict[str, Entry]] = {section: {} for section in _SECTIONS.values()}
        self._current_context = None
        self.user_paths: dict[str, str | None] = {}
        try:
            for document in documents:
                self._add(document)
        except (AttributeError, KeyError, TypeError):
            raise InvalidInput(f"{name} is not a kubeconfig: it needs lists of named clusters and contexts.") from None

    @property
    def is_empty(self) -> bool:
        return not any(self._sections.values())

    @property
    def default_context(self) -> object:
        """The current context, or else the only one."""
        contexts = list(self._sections["context"])
        if not self._current_context and len(contexts) == 1:
            return contexts[0]
        return self._current_context

    def entry(self, section: str, reference: object) -> Entry:
        entries, wanted = self._sections[section], self._entry_name(section, reference)
        if wanted in entries:
            return entries[wanted]
        known = [quoted(name)[1:-1] for name in entries][:_NAMES_SHOWN]
        problem = f"has no {section} {quoted(wanted)}" if wanted else f"selects no {section}"
        raise InvalidInput(f"{self._name} {problem}. Its {section}s are: {', '.join(known) or 'none'}.")

    def _add(self, document: _Document) -> None:
        content = document.content or {}
        self._current_context = self._current_context or content.get("current-context")
        for plural, section in _SECTIONS.items():
            for listed in content.get(plural) or ():
                entry = _settings(listed.get(section) or {}, document.folder)
                self._sections[section].setdefault(self._entry_name(section, listed["name"]), entry)
        for name in self._sections["user"]:
            self.user_paths.setdefault(name, document.path)

    def _entry_name(self, section: str, value: object) -> str:
        """The name as text. A list or a mapping is refused, as a message would quote whatever credential it holds."""
        if not value:
            return ""
        if isinstance(value, (Mapping, list, tuple, set, bytes)):
            raise InvalidInput(f"{self._name}: the name of a {section} must be text. Check its indentation.")
        return str(value)


def _settings(given: Any, folder: str) -> Entry:
    """An entry without its empty settings, and with its paths resolved."""
    entry = {key: value for key, value in given.items() if not is_unset(value)}
    entry |= {key: os.path.join(folder, entry[key]) for key in _FILES if key in entry}
    return entry | {"folder": folder}


def _select(documents: Sequence[_Document], name: str, context: str | None, *, trusted: bool) -> Endpoint:
    merged = _Merged(documents, name)
    if merged.is_empty and not context:
        raise Empty(f"{name} is empty, so it selects no context. Give a whole kubeconfig.")
    chosen = merged.entry("context", context or merged.default_context)
    cluster = merged.entry("cluster", chosen.get("cluster"))
    user = merged.entry("user", chosen["user"]) if "user" in chosen else {}
    unsafe = [key for key in (*_PLUGINS, *_FILES) if key in user or key in cluster]
    if unsafe and not trusted:
        raise BerthError(
            Reason.UNSAFE_KUBECONFIG, f"{name} uses {', '.join(unsafe)}, which would run or read local files."
        )
    endpoint = _endpoint(cluster, user, name)
    if not _uses_plugin(user, endpoint):
        return endpoint
    user_name = str(chosen["user"])
    return replace(
        endpoint, plugin=LoginPlugin(user, _with_ca(cluster, endpoint), user_name, merged.user_paths[user_name])
    )


def _uses_plugin(user: Entry, endpoint: Endpoint) -> bool:
    """As in kubectl, a certificate or a password in the kubeconfig itself takes the place of a program."""
    has_own_login = (endpoint.cert and endpoint.key) or endpoint.username
    return "auth-provider" in user or ("exec" in user and not has_own_login)


def _with_ca(cluster: Entry, endpoint: Endpoint) -> Entry:
    """A program is given the CA itself, also where the kubeconfig names its file."""
    if not endpoint.ca:
        return cluster
    return cluster | {"certificate-authority-data": base64.b64encode(endpoint.ca.encode()).decode()}


def _pem(entry: Mapping[str, Any], key: str, name: str) -> str | None:
    """A certificate or key from the entry itself, or else from the file that it names."""
    if f"{key}-data" not in entry:
        return read_file(entry[key], f"{name}: {key}") if key in entry else None
    try:
        return base64.b64decode("".join(str(entry[f"{key}-data"]).split()), validate=True).decode()
    except ValueError:
        raise InvalidInput(f"{name}: {key}-data must be PEM text in base64.") from None


def _line(value: object, field: str) -> str:
    """Text that is safe in a request's header."""
    text = as_text(value, field).strip()
    if len(text) > _LONGEST_LINE or _CONTROL.search(text):
        raise InvalidInput(f"{field} must be one line of at most {_LONGEST_LINE:,} characters.")
    return text


def _impersonation(user: Mapping[str, Any], name: str) -> Impersonation | None:
    if "as" not in user:
        if stray := [key for key in ("as-uid", "as-groups", "as-user-extra") if user.get(key)]:
            raise InvalidInput(f"{name} has {stray[0]} without as. Name the user to act as, or remove it.")
        return None
    extra = user.get("as-user-extra", {})
    if not isinstance(extra, Mapping) or len(extra) > _MOST_NAMES:
        raise InvalidInput(f"{name}: as-user-extra must be a mapping of at most {_MOST_NAMES} lists.")
    field = f"{name}: as-user-extra"
    return Impersonation(
        user=_line(user["as"], f"{name}: as"),
        uid=_line(user["as-uid"], f"{name}: as-uid") if "as-uid" in user else None,
        groups=_lines(user.get("as-groups", []), f"{name}: as-groups"),
        extra=tuple((_line(key, field), value) for key, values in extra.items() for value in _lines(values, field)),
    )


def _lines(values: object, field: str) -> tuple[str, ...]:
    if not isinstance(values, list) or len(values) > _MOST_NAMES:
        raise InvalidInput(f"{field} must be a list of at most {_MOST_NAMES} names.")
    return tuple(_line(value, field) for value in values)


def _endpoint(cluster: Mapping[str, Any], user: Mapping[str, Any], name: str) -> Endpoint:
    def text(entry: Mapping[str, Any], key: str) -> str | None:
        return _line(entry[key], f"{name}: {key}") if key in entry else None

    insecure = as_bool(cluster.get("insecure-skip-tls-verify", False), f"{name}: insecure-skip-tls-verify")
    ca = _pem(cluster, "certificate-authority", name)
    if ca and insecure:
        raise InvalidInput(f"{name} has both certificate-authority-data and insecure-skip-tls-verify. Remove one.")
    tls_server_name, proxy = text(cluster, "tls-server-name"), text(cluster, "proxy-url")
    if tls_server_name and not is_host(tls_server_name):
        raise InvalidInput(f"{name}: tls-server-name must be a host name such as api.example.com.")
    if proxy and not is_url(proxy, "http", "https", "socks4", "socks4a", "socks5", "socks5h"):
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
        impersonate=_impersonation(user, name),
        of_tenant=True,
    )
