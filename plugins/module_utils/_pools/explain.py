"""What the plan says of a pool or a claim that changes. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from ipaddress import ip_address

from .._core.engine.explanation import (
    Action,
    Explanation,
    OptionChange,
    Said,
    action_of,
    by_object,
    changed_field,
    differences,
)
from .._core.engine.outcome import Change, Outcome, Status
from .._core.kube import explaining
from .._core.kube.kinds import Obj, dig
from .._core.task.options import Params
from . import kinds
from .spec import FIELDS

_POOL_KINDS = {kind.name for kind in kinds.POOL_KINDS}
_CLAIM, _ADDRESS = kinds.CLAIM_VERSIONS[0].name, kinds.ADDRESS_VERSIONS[0].name
_OPTION_OF = {field: option for fields in FIELDS.values() for field, option in fields.items()}
_POOL_FIELDS = (*(("spec", field) for field in _OPTION_OF), *explaining.METADATA)
_CLAIM_FIELDS = explaining.METADATA
_RECORD = "NetBox pool record "
_RECORDING = "berth.infra/record-in-netbox"


def _is_status(change: Change) -> bool:
    """Counts and conditions only follow from other writes."""
    return set(change.after or change.before or ()) == {"status"}


def _is_update(change: Change) -> bool:
    return change.before is not None and change.after is not None


def _object(change: Change) -> Obj:
    return dict(change.after or change.before or {})


def explain_pool(outcome: Outcome, options: Params) -> Explanation:
    changes = [change for change in outcome.changes if not _is_status(change)]
    pools = [change for change in changes if explaining.kind_of(change) in _POOL_KINDS]
    others = list(_side_effects([change for change in changes if change not in pools]))
    if not pools:
        return Explanation.of(Action.CHANGE, others)
    action = action_of(outcome, pools)
    if action != Action.CHANGE:
        return Explanation.of(action, others, _pool_label(_pool_options(options, _object(pools[0]))))
    said: list[OptionChange | str] = []
    for change in pools:
        said += explaining.edited(change, partial(_pool_options, options), _POOL_FIELDS)
    if any(isinstance(each, OptionChange) and each.option in ("gateway", "prefix") for each in said):
        said += ["addresses in use keep the old setting"] if dig(outcome.values, "counts", "used") else []
    return Explanation.of(action, [*said, *others])


def _pool_label(pool: Params) -> str:
    parts = [", ".join(pool["addresses"] or pool["prefixes"] or ())]
    parts += [f"{option} {pool[option]}" for option in ("gateway", "reserve_first") if pool[option]]
    return ", ".join(parts)


def _pool_options(given: Params, pool: Obj) -> Params:
    """The options that would give this pool."""
    options = {option: dig(pool, "spec", field) for field, option in _OPTION_OF.items()}
    options["reserve_first"] = None
    if given.get("reserve_first"):
        options |= _reserve(options["excluded_addresses"] or [], given.get("excluded_addresses"))
    options["paused"] = kinds.is_annotated(pool, kinds.PAUSED)
    options["record_in_netbox"] = kinds.is_annotated(pool, _RECORDING)
    return options | explaining.metadata_options(pool, [kinds.PAUSED])


def _reserve(excluded: list[str], listed: object) -> Params:
    """Tell ``reserve_first`` from the exclusions that the user lists. It is stored as ranges after those."""
    own = listed if isinstance(listed, list) else []
    if excluded[: len(own)] != own:
        return {}
    count = 0
    for entry in excluded[len(own) :]:
        first, _, last = entry.partition("-")
        try:
            count += int(ip_address(last or first)) - int(ip_address(first)) + 1
        except ValueError:
            return {}
    return {"excluded_addresses": own, "reserve_first": count or None}


def explain_claim(outcome: Outcome, options: Params) -> Explanation:
    changes = [change for change in outcome.changes if not _is_status(change)]
    place = f"{outcome.values.get('namespace')}/{options['name']}"
    claims = [change for change in changes if change.title == f"{_CLAIM} {place}"]
    addresses = [change for change in changes if change.title == f"{_ADDRESS} {place}"]
    others = list(_side_effects([change for change in changes if change not in (*claims, *addresses)]))
    if renamed := _explain_rename(outcome, options, changes):
        return renamed
    released = [_address(change) for change in addresses if change.after is None]
    if not (claims or addresses):
        return Explanation.of(Action.CHANGE, others)

    action = action_of(outcome, claims or addresses)
    if action == Action.REMOVE:
        consequences = ["the address is released"] if released else []
        return Explanation.of(action, [*consequences, *others], ", ".join(released))
    said: list[OptionChange | str] = [f"{address} is released" for address in released]
    for change in filter(_is_update, claims):
        edits = explaining.edited(change, _claim_options, _CLAIM_FIELDS)
        said += (each for each in edits if not _pins_what_it_has(each, outcome))
    if action == Action.ADD or any(map(_gives_address, addresses)):
        label = outcome.values.get("address") or f"an address from {outcome.values.get('pool')}"
        return Explanation.of(Action.ADD, [*said, *others], label)
    return Explanation.of(action, [*said, *others])


def _explain_rename(outcome: Outcome, options: Params, changes: Sequence[Change]) -> Explanation | None:
    """None unless the writes pass an address from the previous name to the claim."""
    name, previous = options["name"], str(options.get("previous_name") or "").strip()
    if not previous or outcome.status == Status.ABSENT:
        return None
    namespace = outcome.values.get("namespace")
    titles = {f"{kind} {namespace}/{each}" for kind in (_CLAIM, _ADDRESS) for each in (name, previous)}
    own = [change for change in changes if change.title in titles]
    if not any(_is_handover(change, previous) for change in own):
        return None
    said: list[OptionChange | str] = [OptionChange("name", previous, name)]
    if address := outcome.values.get("address"):
        said.append(f"keeps {address}")
    return Explanation.of(Action.CHANGE, [*said, *_side_effects([change for change in changes if change not in own])])


def _is_handover(change: Change, previous: str) -> bool:
    sides = [dict(side) for side in (change.before, change.after) if side]
    if change.title.startswith(f"{_CLAIM} "):
        return False
    if explaining.name_of(change) == previous:
        return change.after is None and not kinds.is_annotated(sides[0], kinds.PENDING)
    return any(kinds.is_annotated(side, kinds.PREDECESSOR) for side in sides)


def _gives_address(change: Change) -> bool:
    """Whether the write makes an address, or confirms the one that a killed run has proposed."""
    if change.after is None:
        return False
    return change.before is None or kinds.is_annotated(dict(change.before), kinds.PENDING)


def _pins_what_it_has(said: OptionChange | str, outcome: Outcome) -> bool:
    """Asking for the address that the claim holds writes only a mark."""
    if isinstance(said, str) or (said.option, said.before) != ("address", None):
        return False
    return said.after in (outcome.values.get("address"), outcome.values.get("ip"))


def _address(change: Change) -> str:
    spec = _object(change).get("spec")
    return f"{dig(spec, 'address')}/{dig(spec, 'prefix')}"


def _claim_options(claim: Obj) -> Params:
    address = dig(claim, "metadata", "annotations", kinds.REQUESTED)
    return {"address": address, **explaining.metadata_options(claim, [kinds.MOVE])}


def _side_effects(changes: Sequence[Change]) -> Said:
    """The writes to other objects than the item's own, such as the sweep of its pool."""
    ordered = sorted(changes, key=lambda change: change.title)
    yield from _in_netbox([change for change in ordered if change.title.startswith(_RECORD)])
    for change in ordered:
        is_address = explaining.kind_of(change) == _ADDRESS
        if is_address and change.after is None:
            yield f"{_address(change)} is released, as no claim {explaining.name_of(change)} holds it"
        elif is_address and change.before is None:
            yield f"{_address(change)} is restored from NetBox for the claim {explaining.name_of(change)}"
        elif not change.title.startswith(_RECORD):
            yield from by_object([change])


def _in_netbox(records: Sequence[Change]) -> Said:
    """The records of ``record_in_netbox``."""
    addresses = defaultdict(list)
    for change in records:
        address = change.title.removeprefix(_RECORD)
        if change.before is None:
            addresses["gets"].append(address)
        elif change.after is None:
            addresses["loses"].append(address)
        else:
            fields = differences(change.before, change.after)
            yield from (changed_field(change.title, field) for field in fields if field.path != ("mark",))
    for verb, named in sorted(addresses.items()):
        noun = "the record of" if len(named) == 1 else f"{len(named):,} records:"
        yield f"NetBox {verb} {noun} {', '.join(named)}"
