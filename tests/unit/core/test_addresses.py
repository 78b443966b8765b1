"""Span arithmetic against a naive model on sets."""

import random

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import addresses


def members(*spans):
    return {number for span in spans for number in range(span.first, span.last + 1)}


@pytest.mark.parametrize("seed", range(40))
def test_gaps_places_and_overlaps_agree_with_sets(seed):
    chance, whole = random.Random(seed), addresses.numbered(4, 16, 79)
    taken = [
        addresses.numbered(chance.choice([4, 4, 6]), first, first + chance.randrange(9))
        for first in chance.sample(range(96), 7)
    ]
    left = members(whole) - members(*(span for span in taken if span.version == 4))
    free = addresses.gaps(whole, taken)
    for _ in range(10):
        assert members(*free) == left
        size, aligned = chance.choice([1, 2, 4, 8]), chance.random() < 0.5
        fitting = [
            first
            for first in sorted(left)
            if set(range(first, first + size)) <= left and not (aligned and first % size)
        ]
        place = next(addresses.slots(free, size, aligned=aligned), None)
        assert place == (addresses.numbered(4, fitting[0], fitting[0] + size - 1) if fitting else None)
        if place:
            free, left = addresses.without(free, place), left - members(place)
    probe = addresses.numbered(4, first := chance.randrange(96), first + 12)
    expected = sorted(span for span in taken if span.version == 4 and members(span) & members(probe))
    assert addresses.Index(taken, lambda span: span).overlapping(probe) == expected


def test_a_64_is_never_walked():
    whole = addresses.of_prefix("2001:db8::/64")
    free = addresses.gaps(whole, [addresses.numbered(6, whole.first + 3, whole.last - 8)])
    assert next(addresses.slots(free, 8, aligned=False)) == addresses.numbered(6, whole.last - 7, whole.last)
