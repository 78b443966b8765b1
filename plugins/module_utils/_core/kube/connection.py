"""The Kubernetes connection options, with the names and variables that kubernetes.core, kubectl and AWX use."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from ..errors import NotConfigured
from ..task.options import Options, Params, as_bool, from_environment
from . import kubeconfig
from .kubeconfig import Endpoint

KUBE_OPTIONS: Options = {
    "kubeconfig": {"type": "raw"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "path", "aliases": ["cert_file"]},
    "client_key": {"type": "path", "aliases": ["key_file"]},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
}
_POD_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_NONE_GIVEN = "No Kubernetes cluster is given. Set kubeconfig, or host and api_key, or export KUBECONFIG."


def _with_environment(params: Params) -> dict[str, Any]:
    """A kubeconfig in the task is taken as it is: credentials injected for another cluster stay out of it."""
    settings = {name: params.get(name) for name in KUBE_OPTIONS}
    if settings["kubeconfig"] is None:
        for name, spec in KUBE_OPTIONS.items():
            if settings[name] is None:
                variables = (f"K8S_AUTH_{alias.upper()}" for alias in (name, *spec.get("aliases", ())))
                settings[name] = from_environment(*variables)
    return settings


def _base(settings: Params) -> Endpoint:
    if settings["kubeconfig"] is not None:
        return kubeconfig.load(settings["kubeconfig"], "kubeconfig", settings["context"])
    if settings["host"]:
        return Endpoint(server="")
    paths = from_environment("KUBECONFIG")
    if paths or os.path.exists(os.path.expanduser("~/.kube/config")):
        return kubeconfig.load(paths or "~/.kube/config", "KUBECONFIG", settings["context"])
    host = from_environment("KUBERNETES_SERVICE_HOST")
    if host and os.path.exists(f"{_POD_ACCOUNT}/token"):
        port = from_environment("KUBERNETES_SERVICE_PORT") or "443"
        return Endpoint(
            server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
            ca=kubeconfig.read_file(f"{_POD_ACCOUNT}/ca.crt", "The pod's CA"),
            token_file=f"{_POD_ACCOUNT}/token",
        )
    raise NotConfigured(_NONE_GIVEN)


def resolve(params: Params) -> Endpoint:
    """The endpoint that these connection options and the environment describe."""
    settings = _with_environment(params)
    try:
        endpoint = _base(settings)
    except kubeconfig.Empty:
        if params.get("kubeconfig") is not None or settings["host"]:
            raise
        raise NotConfigured(_NONE_GIVEN) from None  # As for kubectl, KUBECONFIG=/dev/null names no cluster.
    changes: dict[str, Any] = {name: settings[name] for name in ("proxy", "no_proxy") if settings[name]}
    if settings["host"]:
        changes["server"] = kubeconfig.server_url(settings["host"], "host")
    if settings["api_key"]:
        changes |= {"token": settings["api_key"].strip(), "token_file": None, "plugin": None, "cert": None, "key": None}
    for name, attribute in (("ca_cert", "ca"), ("client_cert", "cert"), ("client_key", "key")):
        if settings[name] and (pem := kubeconfig.read_file(settings[name], name).strip()):
            changes[attribute] = pem
    if settings["validate_certs"] is not None:
        changes["insecure"] = not as_bool(settings["validate_certs"], "K8S_AUTH_VALIDATE_CERTS")
    return replace(endpoint, of_tenant=False, **changes)
