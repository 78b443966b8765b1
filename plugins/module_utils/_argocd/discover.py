"""How Argo CD's entries become options. Credentials are never among them.

An entry without marks is a tenant's only if the tenant's kubeconfig leads to its server. A name proves nothing, and
adopting by name would move the entry to another cluster.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._core.engine.finds import Discoverer, Find, KnownTenant, about_controller, without_defaults
from .._core.engine.reader import Reader
from .._core.errors import InvalidInput, RequestFailed
from .._core.kube.kinds import SECRET, dig, is_terminating
from .._core.kube.names import dns_name
from .._core.reasons import Reason
from .._core.task.context import Context
from . import sources
from .api import open_backend
from .backends import rest
from .backends.secret import entry_of
from .definitions import REGISTRATION
from .entry import Entry
from .note import Note
from .spec import OPTIONS, TYPE_LABEL, SecretKey, Source, secret_key
from .target import tokens

_USUAL_NAMESPACE = "argocd"
_OWN_CLUSTER = "https://kubernetes.default.svc"
_NO_KUBECONFIG = "Its kubeconfig did not come from a Secret. Write tenant_argocd by hand, with cluster_kubeconfig."


def _from_api(context: Context) -> Sequence[Entry] | None:
    """None if the token may not list clusters."""
    try:
        return open_backend(context, None).entries if rest.url_of(context.params) else ()
    except RequestFailed as error:
        if error.reason != Reason.FORBIDDEN:
            raise
    return None


def _entries(reader: Reader) -> list[Entry]:
    secrets = reader.all(SECRET, selector=f"{TYPE_LABEL}=cluster", also_in=[_USUAL_NAMESPACE])
    entries = [entry_of(secret) for secret in secrets if not is_terminating(secret)]
    from_api = reader.context.shared(_from_api)
    if from_api is None:
        reader.note_gap("Argo CD's token may not list clusters, so what its API would show is missing.")
    seen = {(entry.name, entry.server) for entry in entries}  # The API may show the same Secrets once more.
    return entries + [entry for entry in from_api or () if (entry.name, entry.server) not in seen]


def _finds(reader: Reader) -> Iterator[Find]:
    has_api = bool(rest.url_of(reader.context.params))
    return (marked_find(entry, has_api=has_api) for entry in _entries(reader) if entry.owner)


def marked_find(entry: Entry, *, has_api: bool) -> Find:
    note = entry.note or Note()
    find = Find("argocd", str(entry), note.namespace, entry.name, None, entry.owner)
    if note.source is None or note.source.secret is None:
        return replace(find, doubts=(_NO_KUBECONFIG,))
    secret = note.source.secret
    noted = {
        "cluster_context": note.context,
        "system_namespace": note.system_namespace,
        "project": entry.project if "project" in note.managed else None,
        "shard": entry.shard if "shard" in note.managed else None,
        "labels": _managed(entry.labels, "label", note),
        "annotations": _managed(entry.annotations, "annotation", note),
        "token_lifetime": note.lifetime or None,
    }
    options = without_defaults(OPTIONS, _options(entry, secret, note.namespace, has_api=has_api) | noted)
    return replace(find, options=options, kubeconfig=(secret.namespace, secret.name))


def _managed(stored: Mapping[str, str], prefix: str, note: Note) -> dict[str, str]:
    return {key: stored[key] for key in sorted(stored) if f"{prefix}:{key}" in note.managed}


def _options(entry: Entry, secret: SecretKey, namespace: str, *, has_api: bool) -> dict[str, Any]:
    is_usual = entry.secret_namespace == _USUAL_NAMESPACE and not has_api
    place = {"name": secret.name, "namespace": None if secret.namespace == namespace else secret.namespace}
    return {
        "kubeconfig_secret": without_defaults(OPTIONS["kubeconfig_secret"]["options"], place | {"key": secret.key}),
        "argocd_namespace": None if is_usual else entry.secret_namespace,
        "namespaces": list(entry.namespaces),
        "cluster_resources": entry.cluster_resources and bool(entry.namespaces),
    }


def _related(reader: Reader, tenants: Sequence[KnownTenant]) -> Iterator[Find]:
    entries = [entry for entry in _entries(reader) if not entry.owner and entry.server != _OWN_CLUSTER]
    if not entries:
        return
    ways = _ways_in(reader, tenants) if reader.kube else {}
    has_api, names = bool(rest.url_of(reader.context.params)), {tenant.name for tenant in tenants}
    for entry in entries:
        yield unmarked_find(entry, ways.get(entry.server, {}), is_namesake=entry.name in names, has_api=has_api)


def _ways_in(reader: Reader, tenants: Sequence[KnownTenant]) -> dict[str, dict[KnownTenant, SecretKey]]:
    """By server, the tenants with a kubeconfig that leads there. One that Arlon uses comes before the usual one."""
    by_name = {(tenant.namespace, tenant.name): tenant for tenant in tenants}
    alone = {tenant.namespace: tenant for tenant in tenants if not tenant.shares_namespace}
    keys = []
    for registration in reader.all(REGISTRATION):
        ref = REGISTRATION.ref_of(registration)
        name, key = (dig(registration, "spec", field) for field in ("kubeconfigSecretName", "kubeconfigSecretKeyName"))
        cluster = str(dig(registration, "spec", "clusterName") or ref.name)
        tenant = by_name.get((ref.namespace, cluster)) or alone.get(ref.namespace)
        if tenant and isinstance(name, str) and isinstance(key, str):
            with suppress(InvalidInput):
                keys.append((tenant, SecretKey(ref.namespace, dns_name(name, "name"), secret_key(key, "key"))))
    keys += [(tenant, SecretKey(**tenant.kubeconfig_secret)) for tenant in tenants]
    admins = sources.load(reader.context, [Source(secret=key) for _, key in keys])
    ways: dict[str, dict[KnownTenant, SecretKey]] = defaultdict(dict)
    for (tenant, secret), admin in zip(keys, admins, strict=True):
        if server := sources.server_of(admin):
            ways[server].setdefault(tenant, secret)
    return ways


def unmarked_find(entry: Entry, ways: Mapping[KnownTenant, SecretKey], *, is_namesake: bool, has_api: bool) -> Find:
    """``ways`` has the tenants whose kubeconfig leads to the entry's server."""
    find = Find("argocd", str(entry), "", entry.name, None, tenant=entry.name if is_namesake else None)
    tenants = [tenant for tenant in ways if tenant.name == entry.name] or list(ways)
    if not tenants:
        return replace(find, doubts=("No tenant's kubeconfig Secret could be shown to lead to its server.",))
    if len(tenants) > 1:
        names = " and ".join(sorted(tenant.name for tenant in tenants))
        return replace(find, doubts=(f"The kubeconfigs of {names} lead to its server.",))
    [tenant] = tenants
    token_secret = tokens.secret_of(entry.token)
    stored = {
        "project": entry.project,
        "shard": entry.shard,
        "system_namespace": token_secret and token_secret.namespace,
    }
    options = without_defaults(OPTIONS, _options(entry, ways[tenant], tenant.namespace, has_api=has_api) | stored)
    doubts = about_controller(entry.secret) if entry.secret else ()
    if entry.secret and not entry.token:
        doubts += ("It does not log in with a token. Adopting it replaces its credentials with one.",)
    return replace(find, namespace=tenant.namespace, tenant=tenant.name, options=options, doubts=doubts)


DISCOVERER = Discoverer(_finds, _related)
