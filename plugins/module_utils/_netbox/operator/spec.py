"""Read netbox-operator's resources into the claims that the allocator serves. Pure."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, replace

from ..._core import addresses
from ..._core.errors import BerthError, InvalidInput
from ..._core.kube.kinds import Obj, dig
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..._core.task.options import as_bool, as_dict, as_text, validate
from .. import options
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.records import Record
from ..spec import Claim, Content, restoration_hash
from .kinds import ADOPT, LARGEST_RANGE, Family

with optional():
    from netaddr import IPRange

_OPTION_OF = {
    "parentPrefix": "parent_prefix",
    "parentPrefixSelector": "parent_prefix_selector",
    "prefixLength": "prefix_length",
    "size": "size",
    "tenant": "tenant",
    "site": "site",
    "description": "description",
    "comments": "comments",
    "customFields": "custom_fields",
    "preserveInNetbox": "preserve_in_netbox",
}
_FIELD_OF = {option: f"spec.{field}" for field, option in _OPTION_OF.items() if "_" in option}
_ADVICE = {
    " or parent_range": "",
    "Set adopt: true": f'Annotate the resource with {ADOPT}: "true"',
    ", or set adopt: true": "",
    "Set vrf to one.": "A resource cannot name a VRF; use a module, or another parent.",
    ", or set lock": "",
    ", or set force: true (offboard_force for a whole tenant)": "",
    "Export that cluster's KUBECONFIG, or set force: true.": "Release it there, or set spec.preserveInNetbox.",
}
_OPTION = re.compile(rf"\b({'|'.join(_FIELD_OF)})\b")


def reworded(msg: str) -> str:
    """A message about a module's options, in the words of a resource."""
    for advice, instead in _ADVICE.items():
        msg = msg.replace(advice, instead)
    return _OPTION.sub(lambda match: _FIELD_OF[match[0]], msg)


def spec_of(obj: Obj) -> Obj:
    return as_dict(obj.get("spec") or {}, "spec")


def preserves(obj: Obj) -> bool:
    return as_bool(spec_of(obj).get("preserveInNetbox", False), "spec.preserveInNetbox")


def custom_fields(obj: Obj) -> Obj:
    return as_dict(spec_of(obj).get("customFields") or {}, "spec.customFields")


def fits(claim: Claim, value: IPRange) -> bool:
    """Whether the claim could have been given this value."""
    parent = claim.source.span if claim.source else None
    return value.size == claim.size_in(value) and (parent is None or value in parent)


@dataclass(frozen=True)
class Reader:
    family: Family
    installation: str
    hash_field: str

    def _bare(self, obj: Obj, *hashes: str) -> Claim:
        """Resources are told apart by hash alone: two clusters often give one name to claims on different parents."""
        namespace, name = obj["metadata"]["namespace"], obj["metadata"]["name"]
        return Claim(
            self.family.record, namespace, name, self.installation, hashes, on_change="ignore", in_cluster=True
        )

    def _parsed(self, obj: Obj) -> Claim:
        kind, fields = self.family.record, spec_of(obj)
        raw = {option: fields.get(field) for field, option in _OPTION_OF.items() if option in options.OPTIONS[kind]}
        raw |= {"name": obj["metadata"]["name"], "namespace": obj["metadata"]["namespace"]}
        return options.parse(kind, validate(options.OPTIONS[kind], raw) | {"installation": self.installation})

    def _content(self, obj: Obj) -> Content:
        """Unlike a task's option, a field that a resource leaves out is to be empty."""
        spec = spec_of(obj)
        known = options.OPTIONS[self.family.record]
        given: Obj = {name: spec.get(name) for name in ("tenant", "site", "description", "comments") if name in known}
        content = options.read_content(validate(known, given))
        own = {name: value for name, value in custom_fields(obj).items() if name != self.hash_field}
        description = as_text(spec.get("description", ""), "spec.description")
        return replace(content, description=description, comments=content.comments or "", custom_fields=own)

    def claim_hash(self, obj: Obj) -> str:
        """Of the fields exactly as they are written, as the operator would compute it."""
        spec, metadata = spec_of(obj), obj["metadata"]
        selector = spec.get("parentPrefixSelector")
        return restoration_hash(
            self.family.record,
            metadata["namespace"],
            metadata["name"],
            parent=str(spec.get("parentPrefix", "")),
            tenant=str(spec.get("tenant", "")),
            amount=str(spec.get("prefixLength" if self.family.record is PREFIX else "size", "")),
            selector=selector if isinstance(selector, dict) else None,
        )

    def claim(self, obj: Obj) -> Claim:
        parsed = self._parsed(obj)
        if parsed.size > LARGEST_RANGE:
            raise InvalidInput(f"spec.size is {parsed.size}; use 2 to {LARGEST_RANGE}.")
        asked = replace(self._bare(obj, self.claim_hash(obj)), content=self._content(obj), preserve=preserves(obj))
        return replace(asked, source=parsed.source, size=parsed.size, length=parsed.length)

    def value(self, child: Obj) -> tuple[IPRange, int | None]:
        """The value that a child names, and its mask."""
        spec, fields = spec_of(child), self.family.value_fields
        texts = {f"spec.{field}": as_text(spec.get(field, ""), f"spec.{field}") for field in fields}
        if self.family.record is PREFIX:
            return options.prefix_span(texts["spec.prefix"], "spec.prefix"), None
        ends = [options.address_span(text, field) for field, text in texts.items()]
        (start, mask), (end, _) = ends[0], ends[-1]
        if self.family.record is RANGE and (start.version != end.version or start.first >= end.first):
            raise InvalidInput("spec.endAddress must be above spec.startAddress, and of the same family.")
        return IPRange(start[0], end[0]), mask

    def _own_hash(self, child: Obj) -> str:
        """Stands in for a claim's hash on the record of a child that has none. It is stored, so it never changes."""
        metadata, kind = child["metadata"], self.family.record
        words = (self.family.child.name, metadata["namespace"], metadata["name"], kind.text(self.value(child)[0]))
        return hashlib.sha1(" ".join(words).encode(), usedforsecurity=False).hexdigest()

    def written(self, child: Obj) -> Obj:
        """The custom fields as they were last written to NetBox."""
        try:
            fields = json.loads(dig(child, "metadata", "annotations", self.family.annotation) or "{}")
        except ValueError:
            return {}
        return fields if isinstance(fields, dict) else {}

    def hashes(self, child: Obj) -> tuple[str, ...]:
        """The hash that the child's record should have, then those that it may have from earlier."""
        known = (
            custom_fields(child).get(self.hash_field),
            self._own_hash(child),
            self.written(child).get(self.hash_field),
        )
        return tuple(dict.fromkeys(str(key) for key in known if key))

    def child(self, obj: Obj, claim: Claim | None) -> Claim:
        """The claim's parent, where there is one, gives the VRF and the Lease for a record that must be made again."""
        value, mask = self.value(obj)
        return replace(
            self._bare(obj, self.hashes(obj)[0]),
            content=self._content(obj),
            source=claim.source if claim and fits(claim, value) else None,
            size=value.size if self.family.record is RANGE else 1,
            length=addresses.prefix_length(value) if self.family.record is PREFIX else None,
            value=value,
            value_mask=mask,
            preserve=preserves(obj),
            adopt=dig(obj, "metadata", "annotations", ADOPT) == "true",
        )

    def removal(self, obj: Obj, *hashes: str) -> Claim:
        return replace(self._bare(obj, *hashes), preserve=False)

    def made(self, child: Obj, record: Record) -> bool:
        """Whether this record, though it lacks the child's present hash, was made for this very child."""
        metadata = child["metadata"]
        named = record.claim == f"{metadata['namespace']}/{metadata['name']}"
        if record.span != self.value(child)[0] or (record.mark and record.mark.installation != self.installation):
            return False
        return named and record.hash in (None, *self.hashes(child))

    def changed(self, claim: Claim, obj: Obj, child: Obj) -> BerthError | None:
        """Compact definitions let any field be edited. An edit that the value cannot follow is refused."""
        if custom_fields(child).get(self.hash_field) in (None, claim.hashes[0]):
            return None
        value = self.value(child)[0]
        if fits(claim, value) and spec_of(child).get("tenant") in (None, "", spec_of(obj).get("tenant")):
            return None
        amount = {ADDRESS: "", PREFIX: ", length", RANGE: ", size"}[claim.kind]
        msg = f"The claim holds {claim.kind.text(value)}, claimed with another parent{amount} or tenant."
        return BerthError(
            Reason.CLAIM_CHANGED, f"{msg} Put the earlier settings back, or delete the claim and make it anew."
        )
