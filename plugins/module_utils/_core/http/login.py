"""Turn an endpoint's credentials into a TLS context and request headers."""

from __future__ import annotations

import base64
import ssl
import tempfile
from urllib.parse import quote

from ..errors import InvalidInput
from .endpoint import Endpoint, Impersonation


def headers(endpoint: Endpoint) -> list[tuple[str, str]]:
    result = [("User-Agent", "berth.infra")]
    if endpoint.token:
        if not (endpoint.token.isascii() and endpoint.token.isprintable()):
            raise InvalidInput(f"The token for {endpoint.server} has a line break or a non-ASCII character in it.")
        result.append(("Authorization", f"Bearer {endpoint.token}"))
    elif endpoint.username and endpoint.password:
        pair = base64.b64encode(f"{endpoint.username}:{endpoint.password}".encode()).decode()
        result.append(("Authorization", f"Basic {pair}"))
    if endpoint.impersonate:
        result += [(name, _utf8(value)) for name, value in _impersonating(endpoint.impersonate)]
    return result


def _impersonating(whom: Impersonation) -> list[tuple[str, str]]:
    result = [("Impersonate-User", whom.user)]
    if whom.uid:
        result.append(("Impersonate-Uid", whom.uid))
    result += [("Impersonate-Group", group) for group in whom.groups]
    result += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for key, value in whom.extra]
    return result


def _utf8(text: str) -> str:
    """kubectl sends a name as UTF-8, and Python writes each character of a header as one byte."""
    return text.encode().decode("latin-1")


def tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    """A context that trusts the endpoint's CA, or else the system's."""
    context = trustless_context(endpoint)
    if endpoint.insecure:
        return context
    try:
        if endpoint.ca:
            pem = endpoint.ca.encode("ascii", "ignore").decode()  # Comments may be UTF-8.
            context.load_verify_locations(cadata=pem)
        else:
            context.load_default_certs()
    except (ssl.SSLError, TypeError, ValueError):
        raise InvalidInput(f"The CA for {endpoint.server} is not a PEM certificate.") from None
    return context


def trustless_context(endpoint: Endpoint) -> ssl.SSLContext:
    """A context with the client's certificate and no CA yet. Python's default one refuses a CA without keyUsage."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Go, an intermediate CA may be the anchor.
    if endpoint.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if endpoint.cert or endpoint.key:
        _load_client_pair(context, endpoint)
    return context


def _load_client_pair(context: ssl.SSLContext, endpoint: Endpoint) -> None:
    """OpenSSL wants a path. A file without a name leaves no key behind, even after SIGKILL."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        file.write(f"{endpoint.cert or ''}\n{endpoint.key or ''}\n")
        file.seek(0)
        try:
            context.load_cert_chain(f"/dev/fd/{file.fileno()}", password="")
        except ssl.SSLError:
            raise InvalidInput(f"The client certificate and key for {endpoint.server} are not a PEM pair.") from None
