"""The Argo CD cluster capability."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError, InvalidInput
from .._core.http.endpoint import Endpoint
from .._core.kube.kinds import SECRET
from .._core.kube.marks import ownership, served_by
from .._core.reasons import Reason
from .._core.task.context import Context
from . import job, sources
from .backends import rest
from .backends.base import Backend
from .backends.rest import ARGOCD_OPTIONS, RestBackend
from .backends.secret import SecretBackend, entry_of
from .entry import Entry, values_of
from .plan import matching, renew
from .plan.register import plan_registration
from .plan.remove import plan_obstacles, plan_removal
from .sources import Admin, server_of
from .spec import COMPONENT, OPTIONS, Source, Spec, parse

__all__ = ["ARGOCD_OPTIONS", "CLUSTERS", "open_backend"]


class _Item(NamedTuple):
    spec: Spec
    argocd: Backend
    admin: Admin


def _namespace(context: Context, argocd_namespace: str | None) -> str | None:
    """None stands for the REST API."""
    if argocd_namespace:
        return argocd_namespace
    return None if rest.url_of(context.params) else "argocd"


class ApiListing:
    """What the REST API listed last in this task, so that the look for unlisted items need not ask it again."""

    def __init__(self, context: Context) -> None:
        self.entries: Sequence[Entry] | None = None
        self.assumed_labels: dict[str, dict[str, str]] = {}
        """For check mode, by server: labels that lists show in place of the stored ones."""


def open_backend(context: Context, argocd_namespace: str | None) -> Backend:
    """An Argo CD, with its entries listed."""
    if namespace := _namespace(context, argocd_namespace):
        return SecretBackend(context.kube, namespace).load()
    listing = context.shared(ApiListing)
    backend = RestBackend(context.shared(rest.connect), listing.assumed_labels).load()
    listing.entries = backend.entries
    return backend


def _backends(context: Context, specs: Sequence[Spec]) -> list[Backend | BerthError]:
    """Each spec's Argo CD, listed once. One that cannot be listed fails only its own specs."""

    def attempt(namespace: str | None) -> Backend | BerthError:
        try:
            return open_backend(context, namespace)
        except BerthError as error:
            return error

    namespaces = [_namespace(context, spec.argocd_namespace) for spec in specs]
    distinct = list(dict.fromkeys(namespaces))
    opened = dict(zip(distinct, context.map(attempt, distinct), strict=True))
    return [opened[namespace] for namespace in namespaces]


def _own_entries(spec: Spec, argocd: Backend) -> list[Entry]:
    return [entry for entry in argocd.related(spec, None) if matching.is_ours(spec, entry)]


def _source(spec: Spec, argocd: Backend) -> Source | None:
    """A removal that names no kubeconfig uses the Secret that the registration did."""
    if spec.source:
        return spec.source
    return next((entry.note.source for entry in _own_entries(spec, argocd) if entry.note), None)


def _is_new(item: _Item) -> bool:
    wanted = (item.spec.name, server_of(item.admin))
    return not any((entry.name, entry.server) == wanted for entry in _own_entries(item.spec, item.argocd))


def _refuse_rivals(items: dict[int, _Item]) -> dict[int, Outcome]:
    """Of the specs that want one name or one server, serve the one that has it, or else the first."""
    registering = [index for index, item in items.items() if item.spec.present and server_of(item.admin)]
    taken: dict[tuple[str, str], Spec] = {}
    refused = {}
    for index in sorted(registering, key=lambda index: _is_new(items[index])):
        spec, argocd, admin = items[index]
        keys = [(argocd.location, f"server {server_of(admin)}"), (argocd.location, f"name {spec.name}")]
        if clash := next((key for key in keys if key in taken), None):
            msg = f"The {clash[1]} is also that of {taken[clash].owner.item}, and Argo CD can hold it once. Keep one."
            refused[index] = Outcome(Status.FAILED, Reason.DUPLICATE, msg)
        else:
            taken |= dict.fromkeys(keys, spec)
    return refused


def _serve(context: Context, item: _Item) -> Outcome:
    spec, argocd, admin = item
    values = {"backend": argocd.name}
    if not spec.present:
        outcome = job.run(context, argocd, spec, server_of(admin), partial(plan_removal, spec, admin))
    elif isinstance(admin, Endpoint):
        outcome = job.run(context, argocd, spec, admin.server, partial(plan_registration, spec, admin))
        outcome = replace(outcome, values={"server": admin.server, **outcome.values})
    else:
        outcome = Outcome.of(admin or InvalidInput("No kubeconfig is given."))
    if outcome.status in (Status.WAITING, Status.FAILED):
        # A token that cannot be renewed is the one that an audit must hear of.
        values |= next((values_of(entry) for entry in _own_entries(spec, argocd) if entry.listed), {})
    return replace(outcome, values={**values, **outcome.values})


def converge(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    backends = _backends(context, specs)
    outcomes = {index: Outcome.of(argocd) for index, argocd in enumerate(backends) if isinstance(argocd, BerthError)}
    usable = {index: argocd for index, argocd in enumerate(backends) if isinstance(argocd, Backend)}
    admins = sources.load(context, [_source(specs[index], argocd) for index, argocd in usable.items()])
    items = {index: _Item(specs[index], usable[index], admin) for index, admin in zip(usable, admins, strict=True)}
    outcomes |= _refuse_rivals(items)
    pending = {index: item for index, item in items.items() if index not in outcomes}
    outcomes.update(zip(pending, context.each(partial(_serve, context), list(pending.values())), strict=True))
    return [outcomes[index] for index in range(len(specs))]


def maintain(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    """Renew the tokens that are due. Only those cost a kubeconfig and a visit to their cluster."""
    backends, moment = _backends(context, specs), job.due_at(context)
    wanted: list[tuple[int, Source]] = []
    for index, (spec, argocd) in enumerate(zip(specs, backends, strict=True)):
        entry = renew.registered(spec, argocd.related(spec, None)) if isinstance(argocd, Backend) else None
        if entry and renew.is_due(entry, moment):
            wanted += [(index, source) for source in renew.sources_for(spec, entry)]
    admins: list[list[Admin]] = [[] for _ in specs]
    for (index, _), admin in zip(wanted, sources.load(context, [source for _, source in wanted]), strict=True):
        admins[index].append(admin)

    def renew_one(index: int) -> Outcome:
        spec, argocd = specs[index], backends[index]
        if isinstance(argocd, BerthError):
            return Outcome.of(argocd)
        outcome = job.run(context, argocd, spec, None, partial(renew.plan_renewal, spec, admins[index]), moment)
        entry = renew.registered(spec, argocd.related(spec, None))
        stored = values_of(entry) if entry else {}
        return replace(outcome, values={"backend": argocd.name, **stored, **outcome.values})

    return context.each(renew_one, range(len(specs)))


def _identity(entry: Entry) -> tuple[str, str | None]:
    """The same through both backends."""
    return entry.server, entry.note.registration_id if entry.note else None


def owned(context: Context) -> list[Owned[Spec]]:
    return owned_with(context, open_backend(context, None).entries if rest.url_of(context.params) else ())


def owned_with(context: Context, from_api: Sequence[Entry]) -> list[Owned[Spec]]:
    """The tenants' entries in the cluster, and among these that the REST API has listed."""
    secrets = context.kube.list(SECRET, selector=ownership.selector(context.installation, COMPONENT))
    entries = [entry_of(secret) for secret in secrets]
    seen = {_identity(entry) for entry in entries}  # The API may show the same Secrets once more.
    entries += [entry for entry in from_api if _identity(entry) not in seen]
    found = {}
    for entry in entries:
        owner, argocd_namespace = entry.owner, entry.secret_namespace
        if owner and owner.tenant and (owner.installation, owner.component) == (context.installation, COMPONENT):
            namespace = entry.note.namespace if entry.note else ""
            removal = Spec(owner.item, owner, argocd_namespace)
            forced = replace(removal, force=True)
            is_roles = served_by.is_roles(entry.marks)
            found[argocd_namespace, owner] = Owned(owner.tenant, namespace, owner.item, removal, forced, is_roles)
    return list(found.values())


def obstacles(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    def look(pair: tuple[Spec, Backend | BerthError]) -> Outcome:
        spec, argocd = pair
        if isinstance(argocd, BerthError):
            return Outcome.of(argocd)
        return job.run(context, argocd, spec, None, partial(plan_obstacles, spec))

    return context.each(look, list(zip(specs, _backends(context, specs), strict=True)))


CLUSTERS = Capability(
    plural="clusters",
    options=OPTIONS,
    required=("name",),
    parse=parse,
    identity=lambda spec: f"Cluster {spec.name}" + (f" in {spec.argocd_namespace}" if spec.argocd_namespace else ""),
    converge=converge,
    returns=("server", "backend", "secret", "token_expires_at"),
    owned=owned,
    obstacles=obstacles,
    maintain=maintain,
)
