"""Remember the tenants' objects that a run's lists have shown, so that a later question about them costs no request.

What is remembered is as old as its list. It is good for showing, and is never evidence for a removal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .kinds import Kind, Obj, Ref, dig
from .marks.ownership import TENANT


class _Listing(NamedTuple):
    terms: frozenset[str]
    """Of its label selector."""
    is_whole: bool
    """Whether it has more than the objects' metadata."""
    objects: list[Obj]


class Sightings:
    def __init__(self) -> None:
        self._listings: dict[tuple[Kind, str | None], dict[object, _Listing]] = defaultdict(dict)

    def noting(
        self, objects: Iterable[Obj], kind: Kind, namespace: str | None, selector: str | None, *, is_whole: bool
    ) -> Iterator[Obj]:
        """Pass a list on. It is remembered only if it is read to its end, and then replaces an earlier like one."""
        of_tenants = []
        for obj in objects:
            if dig(obj, "metadata", "labels", TENANT):
                of_tenants.append(obj)
            yield obj
        terms = _terms(selector)
        self._listings[kind, namespace][terms, is_whole] = _Listing(terms, is_whole, of_tenants)

    def all(self) -> Iterator[tuple[Ref, Obj]]:
        """Every tenant's object that any list has shown."""
        for (kind, _), listings in self._listings.items():
            for listing in listings.values():
                yield from ((kind.ref_of(obj), obj) for obj in listing.objects)

    def recall(self, kind: Kind, namespace: str | None, selector: str | None, *, is_whole: bool) -> list[Obj] | None:
        """The tenants' objects that such a list would show, or None if no earlier list has covered them all.

        The selector's terms must be ``key`` or ``key=value``.
        """
        terms = _terms(selector)
        for listing in list(self._listings[kind, namespace].values()):
            if listing.terms <= terms and (listing.is_whole or not is_whole):
                return [obj for obj in listing.objects if all(_matches(obj, term) for term in terms)]
        return None


def _terms(selector: str | None) -> frozenset[str]:
    return frozenset(selector.split(",")) if selector else frozenset()


def _matches(obj: Obj, term: str) -> bool:
    key, has_value, value = term.partition("=")
    labels = obj["metadata"]["labels"]
    return bool(labels.get(key) == value) if has_value else key in labels
