"""The NetBox connection options, with the variables that netbox.netbox and AWX use."""

from __future__ import annotations

import os
import re
import ssl
from urllib.parse import urlsplit

from ..errors import InvalidInput, NotConfigured
from ..http import login
from ..http.endpoint import Endpoint
from ..task.options import Options, Params, as_dict, as_text, from_environment
from ..text_files import read_file

NETBOX_OPTIONS: Options = {
    "netbox_url": {"type": "str"},
    "netbox_token": {"type": "str", "no_log": True},
    "netbox_validate_certs": {"type": "bool", "default": True},
    "netbox_ca_cert": {"type": "path"},
    "netbox_client_cert": {"type": "path"},
    "netbox_client_key": {"type": "path"},
    "netbox_headers": {"type": "dict", "no_log": True},
    "hash_field": {"type": "str", "default": "netboxOperatorRestorationHash"},
}
# For modules with no other connection, where the short names cannot be mistaken.
NETBOX_ONLY_OPTIONS: Options = NETBOX_OPTIONS | {
    f"netbox_{name}": NETBOX_OPTIONS[f"netbox_{name}"] | {"aliases": [name]} for name in ("validate_certs", "ca_cert")
}
_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_OWN_HEADERS = re.compile(r"authorization|accept(-.*)?|content-.*|if-.*|transfer-encoding", re.IGNORECASE)


def url(params: Params) -> str:
    """NetBox's own URL, without ``/api``."""
    given: str | None = params["netbox_url"] or from_environment("NETBOX_URL", "NETBOX_API")
    if not given:
        raise NotConfigured("No NetBox is given. Set netbox_url, or export NETBOX_URL.")
    given = given.strip()
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", given, re.IGNORECASE):
        raise InvalidInput("netbox_url must be a URL such as https://netbox.example.com, without a login.")
    try:
        urlsplit(given)
    except ValueError:
        raise InvalidInput("netbox_url has no valid host name.") from None
    return given.rstrip("/").removesuffix("/api")


def token(params: Params) -> str:
    """The token without a scheme in front. pynetbox picks that by the token's version."""
    given = params["netbox_token"] or from_environment("NETBOX_TOKEN")
    if not given:
        raise InvalidInput("No NetBox token is given. Set netbox_token, or export NETBOX_TOKEN.")
    bare = re.sub(r"^(Bearer|Token)\s+", "", given.strip())
    if not re.fullmatch(r"[!-~]+", bare):
        raise InvalidInput("netbox_token holds blanks or other characters that no token has. Copy it again.")
    return bare


def verification(params: Params) -> bool | str:
    """What requests takes as ``verify``: whether to check the certificate, or the path of the CA."""
    if not params["netbox_validate_certs"]:
        return False
    path: str | None = params["netbox_ca_cert"] or from_environment("NETBOX_CA_CERT")
    if path and not os.path.exists(path):
        raise InvalidInput(f"netbox_ca_cert names {path}, which does not exist.")
    if path and os.path.isfile(path):
        return path if _holds_certificates(path) else True
    return path or True


def _holds_certificates(path: str) -> bool:
    """False for an empty file, which is what AWX makes of a blank field."""
    text = read_file(path, "netbox_ca_cert")
    if text.strip() and not re.search(r"CERTIFICATE-----\s*?\n", text):
        raise InvalidInput(f"netbox_ca_cert names {path}, which is not a PEM file with LF or CRLF line ends.")
    return bool(text.strip())


def tls_context(params: Params) -> ssl.SSLContext:
    """The client's certificate, and the system's CAs unless a CA is given. requests adds those of ``verification``."""
    verify = verification(params)
    cert, key = _pem(params, "netbox_client_cert"), _pem(params, "netbox_client_key")
    if key and not cert:
        raise InvalidInput("netbox_client_key is given without its certificate. Set netbox_client_cert.")
    context = login.trustless_context(Endpoint(url(params), insecure=not verify, cert=cert, key=key))
    if verify is True:
        context.load_default_certs()
    return context


def _pem(params: Params, option: str) -> str | None:
    path = params[option] or from_environment(option.upper())
    return read_file(path, option) if path else None


def headers(params: Params) -> dict[str, str]:
    """What a proxy in front of NetBox wants. No message quotes a name, into which a value may have run."""
    given = params["netbox_headers"]
    if given is None:
        given = as_dict(from_environment("NETBOX_HEADERS") or {}, "NETBOX_HEADERS")
    checked = {}
    for name, value in given.items():
        if not _HEADER_NAME.fullmatch(name) or value is None:
            raise InvalidInput("netbox_headers has a malformed entry. Write NAME: VALUE, with a colon and a space.")
        if _OWN_HEADERS.fullmatch(name):
            raise InvalidInput(f"netbox_headers cannot set {name}, which NetBox needs from Berth. Remove it.")
        checked[name] = as_text(value, f"netbox_headers.{name}").strip()
        if not re.fullmatch(r"[ -~]*", checked[name]):
            raise InvalidInput(f"netbox_headers.{name} has a line break or a non-ASCII character. Copy it again.")
    return checked


def hash_field(params: Params) -> str:
    name: str = params["hash_field"].strip()
    if not re.fullmatch(r"\w{1,50}", name, re.ASCII):
        raise InvalidInput("hash_field must be a custom field's name: letters, digits and '_'.")
    return name
