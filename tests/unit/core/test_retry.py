import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.http import retry


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(retry.time, "sleep", slept.append)
    return slept


def failing(*errors):
    remaining = list(errors)

    def send():
        if remaining:
            raise remaining.pop(0)
        return "answer"

    return send


def test_a_read_is_retried_and_waits_as_long_as_it_is_told(pauses):
    send = failing(RequestFailed(0, ""), RequestFailed(503, "", retry_after="7"))
    assert retry.retrying(send, is_read=True, timeout=30) == "answer"
    assert pauses[1:] == [7]


@pytest.mark.parametrize("status", [0, 500])
def test_a_write_that_may_have_happened_is_not_repeated(status, pauses):
    with pytest.raises(RequestFailed):
        retry.retrying(failing(RequestFailed(status, "")), is_read=False, timeout=30)
    assert pauses == []


def test_two_tries_fail_with_the_same_text():
    first, second = object(), object()
    assert RequestFailed(0, f"{first}: refused").msg == RequestFailed(0, f"{second}: refused").msg


def test_a_throttled_write_is_repeated_but_not_beyond_the_timeout(pauses):
    assert retry.retrying(failing(RequestFailed(429, "")), is_read=False, timeout=30) == "answer"
    with pytest.raises(RequestFailed):
        retry.retrying(failing(RequestFailed(429, "", retry_after="31")), is_read=False, timeout=30)
    assert len(pauses) == 1
