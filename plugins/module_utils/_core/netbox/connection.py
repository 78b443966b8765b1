"""The NetBox connection options, with the variables that netbox.netbox and AWX use."""

from __future__ import annotations

import os
import re
from urllib.parse import urlsplit

from ..errors import InvalidInput, NotConfigured
from ..task.options import Options, Params, from_environment

NETBOX_OPTIONS: Options = {
    "netbox_url": {"type": "str"},
    "netbox_token": {"type": "str", "no_log": True},
    "netbox_validate_certs": {"type": "bool", "default": True},
    "netbox_ca_cert": {"type": "path"},
    "hash_field": {"type": "str", "default": "netboxOperatorRestorationHash"},
}
# For modules with no other connection, where the short names cannot be mistaken.
NETBOX_ONLY_OPTIONS: Options = NETBOX_OPTIONS | {
    f"netbox_{name}": NETBOX_OPTIONS[f"netbox_{name}"] | {"aliases": [name]} for name in ("validate_certs", "ca_cert")
}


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
    return path or True


def hash_field(params: Params) -> str:
    name: str = params["hash_field"].strip()
    if not re.fullmatch(r"\w{1,50}", name, re.ASCII):
        raise InvalidInput("hash_field must be a custom field's name: letters, digits and '_'.")
    return name
