"""The outputs capability: a ConfigMap with the values that a tenant's other tools need."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome
from .._core.errors import InvalidInput, RequestFailed
from .._core.kube.marks import ownership, served_by
from .._core.kube.settle import settle
from .._core.task.context import Context
from .plan import RETURNS, plan, report
from .spec import COMPONENT, CONFIG_MAP, OPTIONS, Spec, parse
from .values import NO_SECRETS

ADVICE = "Run berth.infra.setup for the current cluster roles."


def converge(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    """Read for all items at once, then serve them side by side."""
    likely = ownership.selector(context.installation, COMPONENT)
    try:
        snapshot = context.kube.find((spec.ref for spec in specs), likely=likely)
    except RequestFailed as error:
        if error.status == 403:
            raise RequestFailed(403, f"This account may not read ConfigMaps. {ADVICE} {error.msg}") from None
        raise

    def one(spec: Spec) -> Outcome:
        _check_no_own_credential(context, spec)
        return settle(context, str(spec.ref), snapshot, partial(plan, spec), partial(report, spec))

    return context.each(one, specs)


def _check_no_own_credential(context: Context, spec: Spec) -> None:
    for name, text in spec.values.items():
        if context.secrets.occur_in(text):
            raise InvalidInput(f"The output {name} holds a credential that this run logs in with. {NO_SECRETS}")


class _Listing:
    """What a run has learned of its account."""

    def __init__(self, context: Context) -> None:
        self.is_denied = False


def owned(context: Context) -> list[Owned[Spec]]:
    """Every tenant's ConfigMap. An account that may not list ConfigMaps finds none, and ``are_hidden`` then says so.

    The cluster role of an earlier release lacks that right, and must go on serving tenants that have no outputs.
    """
    listing = context.shared(_Listing)
    if listing.is_denied:
        return []
    selector = ownership.selector(context.installation, COMPONENT)
    try:
        config_maps = list(context.kube.list(CONFIG_MAP, selector=selector, metadata_only=True))
    except RequestFailed as error:
        if not context.kube.lacks_right(error, CONFIG_MAP, "list"):
            raise
        listing.is_denied = True
        return []
    found = []
    for config_map in config_maps:
        ref, owner = CONFIG_MAP.ref_of(config_map), ownership.Owner.of(config_map)
        if owner and owner.tenant:
            is_roles = served_by.is_roles(config_map)
            found.append(Owned(owner.tenant, ref.namespace, owner.item, Spec(ref, owner), is_roles=is_roles))
    return found


def are_hidden(context: Context) -> bool:
    """Whether ``owned`` has found nothing only because the account may not look."""
    return context.shared(_Listing).is_denied


CONFIG_MAPS = Capability(
    plural="config_maps",
    options=OPTIONS,
    required=("name", "namespace"),
    parse=parse,
    identity=lambda spec: str(spec.ref),
    converge=converge,
    returns=RETURNS,
    owned=owned,
)
