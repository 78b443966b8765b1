import datetime
from types import MappingProxyType

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import limits
from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput


def nested(depth, width=1, leaf="x"):
    for _ in range(depth):
        leaf = [leaf] * width
    return leaf


def containing_itself():
    value = {}
    value["again"] = value
    return value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (nested(5000), "nested more than 64 deep"),
        (containing_itself(), "contains itself"),
        (nested(20, width=100), "more than 500,000 values"),
        (nested(2, width=10, leaf="x" * limits.MIB), "more than 16 MiB"),
        (MappingProxyType({"a": [{datetime.date(2026, 1, 1): 1}]}), "key that is a date"),
        ([10**5000], "more than 300 digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_value_past_a_limit_is_refused_by_name(value, message):
    with pytest.raises(InvalidInput, match=f"^tenant_pools .*{message}"):
        limits.check_value(value, "tenant_pools")


def test_large_real_values_pass():
    claims = {f"claim-{number}": {"parent_prefix": "10.0.0.0/8", "tags": ["a", 1]} for number in range(50_000)}
    assert limits.check_value({"claims": claims, "deep": nested(63), 443: datetime.date.today()}, "tenant") is None
