"""Prepare a cluster and a NetBox for Berth, once for each installation."""

from __future__ import annotations

from collections.abc import Callable

from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, InvalidInput, NotConfigured
from .._core.kube import names
from .._core.kube.kinds import SERVICE_ACCOUNT, Ref
from .._core.task import report
from .._core.task.context import Context
from .._core.task.options import Options
from .._netbox.field import ensure_hash_field
from .._reconcile import controllers
from .._registry import ALL_STAGES
from .._tenants import namespaces
from .._tenants.offboarding import obstacles
from .._tenants.onboarding import adoption
from . import definitions, rbac

OPTIONS: Options = {
    "parts": {"type": "list", "elements": "str", "choices": ["netbox", "definitions", "rbac"]},
    "service_account": {"type": "str"},
}
DEFINITIONS = tuple(definition for stage in ALL_STAGES for definition in stage.definitions)
RULES = (*namespaces.RULES, *obstacles.RULES, *adoption.RULES, *(rule for stage in ALL_STAGES for rule in stage.rules))

_Named = list[tuple[str, Outcome]]


def _account(value: str | None) -> Ref | None:
    if value is None:
        return None
    namespace, slash, name = value.partition("/")
    if not slash:
        raise InvalidInput("service_account must be written namespace/name, such as berth-system/berth.")
    return SERVICE_ACCOUNT.ref(names.dns_label(namespace, "service_account"), names.dns_name(name, "service_account"))


def run(context: Context) -> report.Result:
    """Prepare the named parts, or else all whose server is configured."""
    account = _account(context.params["service_account"])
    roles = {"berth": RULES, "berth-reconcile": controllers.rules(None)}
    kinds = [definition["metadata"]["name"] for definition in DEFINITIONS]
    parts: dict[str, Callable[[], _Named]] = {
        "netbox": lambda: [("hash field", ensure_hash_field(context))],
        "definitions": lambda: list(zip(kinds, definitions.install(context, DEFINITIONS), strict=True)),
        "rbac": lambda: [("cluster roles", rbac.install(context, roles, account))],
    }
    named: _Named = []
    skipped: dict[str, str] = {}
    for part in context.params["parts"] or parts:
        try:
            named += parts[part]()
        except BerthError as error:
            if isinstance(error, NotConfigured) and not context.params["parts"]:
                skipped[part] = error.msg
                context.trace(f"{part}: left out, as its server is not configured")
            else:
                named.append((part, Outcome.of(error)))
    if not named:
        raise NotConfigured(" ".join(dict.fromkeys(skipped.values())))
    result = report.module_task(context, named)
    result["warnings"] = [*result.get("warnings", ()), *(f"Left out {part}: {why}" for part, why in skipped.items())]
    return result | {"objects": [report.item(context, name, outcome) for name, outcome in named]}
