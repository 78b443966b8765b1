"""What Argo CD has, without credentials and without asking any tenant cluster."""

from __future__ import annotations

from .._core.kube import kubeconfig, names
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from .api import open_store
from .entry import Entry
from .target import tokens

OPTIONS: Options = {
    "argocd_namespace": {"type": "str"},
    "name": {"type": "str"},
    "server": {"type": "str"},
    "part_of": {"type": "str"},
}


def _describe(entry: Entry, installation: str) -> Result:
    owner = entry.owner
    noted = entry.record.expires_at if entry.record else None
    return entry.settings | {
        "secret": entry.secret_name,
        "managed": bool(owner and owner.installation == installation),
        "part_of": owner and owner.tenant,
        "token_expires_at": tokens.expiry_of(entry.token) if entry.secret else noted or None,
        "connection_state": entry.connection_state,
    }


def run(context: Context) -> Result:
    params = context.params
    namespace = params["argocd_namespace"] and names.dns_label(params["argocd_namespace"], "argocd_namespace")
    filters = {key: params[key].strip() for key in ("name", "part_of") if params[key]}
    if params["server"]:
        filters["server"] = kubeconfig.server_url(params["server"], "server")
    store = open_store(context, namespace)
    described = (_describe(entry, context.installation) for entry in store.entries if entry.listed)
    clusters = [cluster for cluster in described if all(cluster[key] == value for key, value in filters.items())]
    clusters.sort(key=lambda cluster: (cluster["name"], cluster["server"]))
    return {"changed": False, "backend": store.backend, "clusters": clusters}
