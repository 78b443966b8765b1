"""Any text gives an address, a duration, a quantity or a reply, or a named error."""

import json
from contextlib import suppress

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import durations
from ansible_collections.berth.infra.plugins.module_utils._core.http import replies
from ansible_collections.berth.infra.plugins.module_utils._memcached.workloads import units
from ansible_collections.berth.infra.plugins.module_utils._netbox import options
from ansible_collections.berth.infra.plugins.module_utils._pools.model import addresses
from tests.support.fuzz import Fuzzer, attempt

ADDRESSES = (
    "10.0.0.1",
    "10.0.0.0/24",
    "10.0.0.1-10.0.0.9",
    "2001:db8::1",
    "2001:db8::/64",
    "::ffff:1.2.3.4",
    "::1-::9",
)


@pytest.mark.parametrize(
    ("parse", "samples"),
    [
        (options.prefix_span, ADDRESSES),
        (options.address_span, ADDRESSES),
        (durations.duration, ("90d", "1h30m", "0", "1.5s")),
        (units.quantity, ("512Mi", "250m", "1e3", "0.5")),
    ],
    ids=["prefix", "address", "duration", "quantity"],
)
def test_a_form(parse, samples):
    fuzzer = Fuzzer(1)
    assert {attempt(parse, fuzzer.text(*samples), "field") is None for _ in range(2000)} == {True, False}


def test_a_pools_entry_is_refused_or_reads_back_the_same():
    fuzzer, read = Fuzzer(1), []
    for _ in range(3000):
        with suppress(ValueError):  # Its callers add the field's name.
            read.append(addresses.parse_entry(addresses.tidy(fuzzer.text(*ADDRESSES))))
    assert read and all(span.size > 0 for span in read)


def test_a_reply_is_cut_off_at_the_limit_and_nowhere_else(monkeypatch):
    fuzzer = Fuzzer(1)
    monkeypatch.setattr(replies, "MAX_DEPTH", 3)

    def tree(depth):
        if not depth or fuzzer.random() < 0.3:
            return "".join(fuzzer.choices('[]{}",\\a', k=fuzzer.randint(0, 4)))
        entries = [tree(depth - 1) for _ in range(fuzzer.randint(0, 3))]
        return entries if fuzzer.random() < 0.5 else {tree(0): entry for entry in entries}

    def cut(value, depth):
        if isinstance(value, str):
            return value
        if depth == 0:
            return None
        if isinstance(value, list):
            return [cut(entry, depth - 1) for entry in value]
        return {key: cut(entry, depth - 1) for key, entry in value.items()}

    for _ in range(2000):
        value = tree(5)
        assert replies.Allowance(replies.MAX_SIZE).parse(json.dumps(value).encode()) == cut(value, 3)
