"""Turn one tenant's finds into its variables and the comments above them. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.engine.finds import Find
from .._core.engine.stage import Section
from .._core.errors import as_failure
from .._core.task.context import Context
from .._outputs.stage import SECTION as OUTPUTS
from .._tenants.inventory.name_prefix import NamePrefix
from .._tenants.sections import SECTIONS
from . import credentials
from .roster import Member, comments_on, left_out

_Items = dict[Section, list[Find]]


@dataclass(frozen=True)
class Host:
    name: str
    variables: dict[str, Any]
    comments: Sequence[str]


def host_of(context: Context, member: Member, *, shares_namespace: bool) -> Host:
    by_section = defaultdict(list)
    for find in sorted(member.finds, key=lambda find: (find.name, find.namespace, find.title)):
        by_section[find.section].append(find)
    items: _Items = {}
    comments = list(member.comments)
    for section in SECTIONS:
        finds = _without_rivals(
            section, member, [_checked(context, section, member, each) for each in by_section[section.key]]
        )
        comments += [comment for find in finds for comment in comments_on(find)]
        if kept := [find for find in finds if find.options is not None]:
            items[section] = kept
    prefix = NamePrefix(f"{member.stem}-")
    if not ((member.is_berths or shares_namespace) and _fits(prefix, items)):
        prefix = NamePrefix()
    variables: dict[str, Any] = {}
    if member.named_after:
        variables["tenant_named_after"] = member.named_after
    if member.namespace != member.stem:
        variables["tenant_namespace"] = member.namespace
    if member.protected:
        variables["tenant_protected"] = True
    if prefix.text:
        variables["tenant_name_prefix"] = True
    own_pools = {find.name for find in _of(items, "pools")}
    for section, finds in items.items():
        entries = {
            find.name.removeprefix(prefix.text): _entry(section, member, find, prefix, own_pools) for find in finds
        }
        variables[section.variable] = entries if section.by_name else entries.popitem()[1]
    _drop_published_outputs(variables)
    return Host(member.name, variables, comments)


def _checked(context: Context, section: Section, member: Member, find: Find) -> Find:
    """The find without credentials, or left out if a run would refuse its options."""
    if find.options is None:
        return find
    if section is OUTPUTS and (find.name, find.namespace) != (member.stem, member.namespace):
        return left_out(find, "A task made it: a tenant's own outputs have its name and its namespace.")
    options, withheld = credentials.withheld(find.options, context.secrets)
    doubts = [f"Its {path} looks like a credential, and is left out. Add it, or a run removes it." for path in withheld]
    filled = {
        **options,
        "name": find.name if section.by_name else find.name or member.stem,
        "namespace": find.namespace or member.namespace,
    }
    try:
        section.capability.read(context, filled)
    except Exception as error:
        return left_out(find, f"Berth would refuse it as it is: {as_failure(error).msg}")
    return replace(find, options=options, doubts=(*find.doubts, *doubts))


def _without_rivals(section: Section, member: Member, finds: Sequence[Find]) -> list[Find]:
    """A variable has room for one item under each name. The tenant's own wins, and otherwise none."""
    rivals = defaultdict(list)
    for find in finds:
        if find.options is not None:
            rivals[find.name if section.by_name else ""].append(find)

    def rank(find: Find) -> tuple[bool, bool, bool]:
        return find.owner is not None, find.name == member.stem, find.namespace == member.namespace

    def decided(find: Find) -> Find:
        others = [other for other in rivals[find.name if section.by_name else ""] if other is not find]
        if find.options is None or all(rank(other) < rank(find) for other in others):
            return find
        best = max(others, key=rank)
        return left_out(find, f"{section.variable} has room for only one of it and {best.title}.")

    return [decided(find) for find in finds]


def _of(items: _Items, key: str) -> list[Find]:
    return next((finds for section, finds in items.items() if section.key == key), [])


def _prefixed_names(items: _Items) -> Iterator[str]:
    """All that ``tenant_name_prefix`` would put the tenant's name before."""
    for section, finds in items.items():
        if section.by_name:
            yield from (find.name for find in finds)
    for find in _of(items, "memcached"):
        yield from (find.options or {})["instances"]


def _fits(prefix: NamePrefix, items: _Items) -> bool:
    """Whether the prefix would give every item the name that it has, and every claim its pool."""
    names = list(_prefixed_names(items))
    if not names or not all(name.startswith(prefix.text) for name in names):
        return False
    short = {find.name.removeprefix(prefix.text) for find in _of(items, "pools")}
    return not any((find.options or {})["pool"] in short for find in _of(items, "pool_claims"))


def _entry(section: Section, member: Member, find: Find, prefix: NamePrefix, own_pools: set[str]) -> dict[str, Any]:
    """An item's options as the inventory has them: without what the role fills in."""
    options = dict(find.options or {})
    if section is OUTPUTS:
        return dict(options["values"])
    if section.key == "pool_claims" and options["pool"] in own_pools:
        options["pool"] = options["pool"].removeprefix(prefix.text)
    if section.key == "memcached":
        options["instances"] = {name.removeprefix(prefix.text): each for name, each in options["instances"].items()}
    place = {}
    if not section.by_name and find.name not in ("", member.stem):
        place["name"] = find.name
    if find.namespace not in ("", member.namespace):
        place["namespace"] = find.namespace
    return place | options


def _drop_published_outputs(variables: dict[str, Any]) -> None:
    """The role gives the Argo CD entry an annotation for each output, so those are not listed again."""
    entry, outputs = variables.get("tenant_argocd", {}), variables.get(OUTPUTS.variable, {})
    own = {key: value for key, value in entry.pop("annotations", {}).items() if key not in outputs}
    if own:
        entry["annotations"] = own
