"""What Argo CD has, without credentials and without asking any tenant cluster."""

from __future__ import annotations

from .._core.http.endpoint import server_url
from .._core.kube import names
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from .api import open_backend
from .entry import Entry
from .target import tokens

OPTIONS: Options = {
    "argocd_namespace": {"type": "str"},
    "name": {"type": "str"},
    "server": {"type": "str"},
    "part_of": {"type": "str"},
}


def _expiry(entry: Entry) -> str | None:
    """By the token's own word where Argo CD shows it, as someone may have replaced it."""
    return entry.noted_expiry if entry.is_from_rest else tokens.expiry_of(entry.token)


def _describe(entry: Entry, installation: str) -> Result:
    owner = entry.owner
    return entry.settings | {
        "secret": entry.secret_name,
        "managed": bool(owner and owner.installation == installation),
        "part_of": owner and owner.tenant,
        "token_expires_at": _expiry(entry),
        "connection_state": entry.connection_state,
    }


def run(context: Context) -> Result:
    params = context.params
    namespace = params["argocd_namespace"] and names.dns_label(params["argocd_namespace"], "argocd_namespace")
    filters = {key: params[key].strip() for key in ("name", "part_of") if params[key]}
    if params["server"]:
        filters["server"] = server_url(params["server"], "server")
    argocd = open_backend(context, namespace)
    described = (_describe(entry, context.installation) for entry in argocd.entries if entry.listed)
    clusters = [cluster for cluster in described if all(cluster[key] == value for key, value in filters.items())]
    clusters.sort(key=lambda cluster: (cluster["name"], cluster["server"]))
    return {"changed": False, "backend": argocd.name, "clusters": clusters}
