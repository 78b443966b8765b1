"""Span arithmetic against a naive model on sets."""

import random

import pytest

from ansible_collections.berth.infra.plugins.module_utils._netbox.model import space
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.space import Span


def members(*spans):
    return {number for span in spans for number in range(span.first, span.last + 1)}


@pytest.mark.parametrize("seed", range(40))
def test_gaps_places_and_overlaps_agree_with_sets(seed):
    chance, whole = random.Random(seed), Span(4, 16, 79)
    taken = [
        Span(chance.choice([4, 4, 6]), first, first + chance.randrange(9)) for first in chance.sample(range(96), 7)
    ]
    left = members(whole) - members(*(span for span in taken if span.version == 4))
    free = space.gaps(whole, taken)
    for _ in range(10):
        assert members(*free) == left
        size, aligned = chance.choice([1, 2, 4, 8]), chance.random() < 0.5
        fitting = [
            first
            for first in sorted(left)
            if set(range(first, first + size)) <= left and not (aligned and first % size)
        ]
        place = next(space.slots(free, size, aligned=aligned), None)
        assert place == (Span(4, fitting[0], fitting[0] + size - 1) if fitting else None)
        if place:
            free, left = space.without(free, place), left - members(place)
    probe = Span(4, first := chance.randrange(96), first + 12)
    expected = sorted(span for span in taken if span.version == 4 and members(span) & members(probe))
    assert space.Index(taken, lambda span: span).overlapping(probe) == expected


def test_a_64_is_never_walked():
    whole = space.usable(Span(6, 1 << 64, (2 << 64) - 1), is_pool=False)
    free = space.gaps(whole, [Span(6, whole.first + 3, whole.last - 8)])
    assert next(space.slots(free, 8, aligned=False)) == Span(6, whole.last - 7, whole.last)
