"""The Kubernetes connection options, with the names and variables that kubernetes.core, kubectl and AWX use."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from ..errors import NotConfigured
from ..http.endpoint import Endpoint, server_url
from ..http.pools import environments_no_proxy
from ..task.options import Options, Params, as_bool, from_environment
from ..text_files import read_file
from . import kubeconfig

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


def resolve(params: Params) -> Endpoint:
    """The endpoint that these connection options and the environment describe."""
    settings = _with_environment(params)
    try:
        endpoint = _base(settings)
    except kubeconfig.Empty:
        if params.get("kubeconfig") is not None or settings["host"]:
            raise
        raise NotConfigured(_NONE_GIVEN) from None  # As for kubectl, KUBECONFIG=/dev/null names no cluster.
    return replace(endpoint, of_tenant=False, **_overrides(settings))


def _with_environment(params: Params) -> dict[str, Any]:
    """The options, with ``K8S_AUTH_*`` variables for those that are not given."""
    settings = {name: params.get(name) for name in KUBE_OPTIONS}
    if settings["kubeconfig"] is not None:
        return settings  # Credentials that were injected for another cluster stay out of the task's own kubeconfig.
    for name, option in KUBE_OPTIONS.items():
        if settings[name] is None:
            variables = (f"K8S_AUTH_{alias.upper()}" for alias in (name, *option.get("aliases", ())))
            settings[name] = from_environment(*variables)
    return settings


def _base(settings: Params) -> Endpoint:
    """The endpoint before the single options apply, from the first source that there is."""
    if settings["kubeconfig"] is not None:
        return kubeconfig.load(settings["kubeconfig"], "kubeconfig", settings["context"])
    if settings["host"]:
        return Endpoint(server="")
    paths = from_environment("KUBECONFIG")
    if paths or os.path.exists(os.path.expanduser("~/.kube/config")):
        return kubeconfig.load(paths or "~/.kube/config", "KUBECONFIG", settings["context"])
    return _own_pod()


def _own_pod() -> Endpoint:
    """The cluster that this process runs in, as its pod's service account."""
    host = from_environment("KUBERNETES_SERVICE_HOST")
    if not host or not os.path.exists(f"{_POD_ACCOUNT}/token"):
        raise NotConfigured(_NONE_GIVEN)
    port = from_environment("KUBERNETES_SERVICE_PORT") or "443"
    return Endpoint(
        server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        ca=read_file(f"{_POD_ACCOUNT}/ca.crt", "The pod's CA"),
        token_file=f"{_POD_ACCOUNT}/token",
    )


def _overrides(settings: Params) -> dict[str, Any]:
    """The endpoint's fields that single options set."""
    fields: dict[str, Any] = {name: settings[name] for name in ("proxy", "no_proxy") if settings[name]}
    if settings["proxy"] and not settings["no_proxy"]:
        fields["no_proxy"] = environments_no_proxy()
    if settings["host"]:
        fields["server"] = server_url(settings["host"], "host")
    if settings["api_key"]:
        fields |= {"token": settings["api_key"].strip(), "token_file": None, "plugin": None, "cert": None, "key": None}
    for name, field in (("ca_cert", "ca"), ("client_cert", "cert"), ("client_key", "key")):
        if settings[name] and (pem := read_file(settings[name], name).strip()):
            fields[field] = pem
    if settings["validate_certs"] is not None:
        fields["insecure"] = not as_bool(settings["validate_certs"], "K8S_AUTH_VALIDATE_CERTS")
    return fields
