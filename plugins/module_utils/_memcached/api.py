"""The memcached capability."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome
from .._core.kube import ownership
from .._core.task.context import Context
from .apply import apply, check_installed
from .kinds import COMPONENT
from .observe import View, kinds_in, observe
from .options import OPTIONS, parse
from .report import RETURNS, report
from .spec import Spec


def converge(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    def serve(pair: tuple[Spec, View]) -> Outcome:
        spec, view = pair
        check_installed(context.kube, view.spec)
        return apply(context.kube, spec, view, partial(report, check=context.check))

    return context.each(serve, list(zip(specs, observe(context.kube, specs), strict=True)))


def owned(context: Context) -> list[Owned[Spec]]:
    """Any one object is enough to find a set, so what a killed run left is found too."""
    selector = ownership.selector(context.installation, COMPONENT)
    marks = dict.fromkeys(
        (obj["metadata"]["namespace"], ownership.Owner.of(obj))
        for kind in kinds_in(context.kube)
        for obj in context.kube.list(kind, selector=selector, metadata_only=True)
    )
    return [
        Owned(owner.tenant, namespace, owner.item, Spec(namespace, owner.item, owner))
        for namespace, owner in marks
        if owner and owner.tenant
    ]


SETS = Capability(
    plural="sets",
    options=OPTIONS,
    required=("name", "namespace"),
    parse=parse,
    identity=lambda spec: f"Memcached set {spec.namespace}/{spec.name}",
    converge=converge,
    returns=RETURNS,
    owned=owned,
    needs=("cryptography",),
)
