"""The options of ``reconcile``, and their parsed form."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from .._core.engine.controller import Controller
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.task.options import Options, Params
from . import controllers as registry

OPTIONS: Options = {
    "kinds": {"type": "list", "elements": "str"},
    "namespaces": {"type": "list", "elements": "str"},
    "label_selector": {"type": "str"},
    "duration": {"type": "int", "default": 0},
    "metrics_file": {"type": "path"},
    "metrics_gateway": {"type": "str"},
    "metrics_job": {"type": "str", "default": "berth"},
    "listen": {"type": "str"},
    "argocd_namespace": {"type": "str"},
    "netbox_operator_namespace": {"type": "str", "default": "netbox-operator-system"},
}


class Address(NamedTuple):
    host: str
    port: int


@dataclass(frozen=True)
class Spec:
    controllers: tuple[Controller, ...]
    named: tuple[Controller, ...] = ()
    """Those that ``kinds`` asks for by name."""
    namespaces: frozenset[str] = frozenset()
    """Empty means all."""
    selector: str | None = None
    duration: float = 0
    metrics_file: str | None = None
    metrics_gateway: str | None = None
    metrics_job: str = "berth"
    listen: Address | None = None


def _metrics_file(path: str) -> str:
    folder = os.path.dirname(os.path.abspath(path))
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInput(f"metrics_file {path} is not a regular file. Name one, such as berth.prom.")
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise InvalidInput(f"metrics_file: {folder} is not a folder that this user can write to. Create it first.")
    return path


def _metrics_gateway(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InvalidInput("metrics_gateway must be a URL such as http://pushgateway.example.com:9091.")
    return url.strip().rstrip("/").removesuffix("/metrics")


def _listen(text: str, duration: int) -> Address:
    host, _, port = text.strip().rpartition(":")
    if not (host and port.isascii() and port.isdigit() and len(port) <= 5 and 1 <= int(port) <= 65535):
        raise InvalidInput("listen must be an address and a port, such as 0.0.0.0:8080 or [::]:8080.")
    if not duration:
        raise InvalidInput("listen is for a watch. Set duration too.")
    return Address(host.strip("[]"), int(port))


def parse(params: Params) -> Spec:
    if params["duration"] < 0:
        raise InvalidInput("duration cannot be negative. Give seconds, or 0 for one pass.")
    for name in ("argocd_namespace", "netbox_operator_namespace"):
        if params[name]:
            names.dns_label(params[name], name)
    by_name = [word for word in params["kinds"] or () if word.strip().lower() != registry.DEFAULT]
    return Spec(
        controllers=tuple(registry.chosen(params["kinds"])),
        named=tuple(registry.chosen(by_name)) if by_name else (),
        namespaces=frozenset(names.dns_label(name, "namespaces") for name in params["namespaces"] or ()),
        selector=params["label_selector"] and params["label_selector"].strip(),
        duration=params["duration"],
        metrics_file=params["metrics_file"] and _metrics_file(params["metrics_file"]),
        metrics_gateway=params["metrics_gateway"] and _metrics_gateway(params["metrics_gateway"]),
        metrics_job=params["metrics_job"].strip(),
        listen=_listen(params["listen"], params["duration"]) if params["listen"] else None,
    )
