import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.http.no_proxy import exempts


@pytest.mark.parametrize(
    ("no_proxy", "server", "expected"),
    [
        ("", "https://api.example.test", False),
        ("*", "https://api.example.test", True),
        ("example.test", "https://api.example.test:6443", True),
        ("example.test", "https://example.test", True),
        ("example.test", "https://badexample.test", False),
        (".example.test", "https://example.test", False),
        ("*.example.test", "https://api.example.test", True),
        ("other.test, API.Example.Test ,", "https://api.example.test", True),
        ("example.test:6443", "https://api.example.test:6443", True),
        ("example.test:6443", "https://api.example.test", False),
        ("example.test:443", "https://api.example.test", True),
        ("10.0.0.0/8", "https://10.2.3.4:6443", True),
        ("10.0.0.0/8", "https://11.2.3.4:6443", False),
        ("10.0.0.0/8", "https://[2001:db8::1]", False),
        ("10.2.3.4:6443", "https://10.2.3.4:6443", True),
        ("2001:db8::/32", "https://[2001:db8::1]:6443", True),
        ("[2001:db8::1]:6443", "https://[2001:db8::1]:6443", True),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(no_proxy, server, expected):
    assert exempts(no_proxy, server) is expected
