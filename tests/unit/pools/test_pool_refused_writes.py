"""What a claim comes to when the server refuses its writes."""

import time

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from tests.support.pool_plans import claim, pool, serve_refused

CALL = 'failed calling webhook "validation.ipaddress.ipam.cluster.x-k8s.io": connection refused'
REFUSALS = {
    "an admission webhook is down": (
        500,
        {"reason": "InternalError", "details": {"causes": [{"message": CALL}]}},
        ("WebhookUnavailable", 1),
    ),
    "a conversion webhook is down": (500, {"message": "conversion webhook for x failed"}, ("WebhookUnavailable", 1)),
    "a policy quotes those words": (403, {"reason": "Forbidden", "message": CALL}, ("Forbidden", 1)),
    "a gateway quotes them": (502, None, ("ServerError", 5)),
    "others keep writing": (409, {"reason": "Conflict"}, ("Contended", 40)),
}


@pytest.mark.parametrize(("code", "status", "expected"), REFUSALS.values(), ids=list(REFUSALS))
def test_a_refused_proposal_ends_the_claim_and_does_not_withdraw_it(monkeypatch, code, status, expected):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    outcome, tried = serve_refused([pool(), claim()], RequestFailed(code, CALL, server_status=status))
    assert (outcome.reason, len(tried)) == expected
    assert set(tried) == {"IPAddress acme/web"} and not outcome.changes
