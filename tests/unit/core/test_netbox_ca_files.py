import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.connection import verification

PEM = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


def verify_with(tmp_path, text):
    (path := tmp_path / "ca.pem").write_bytes(text.encode())
    return verification({"netbox_validate_certs": True, "netbox_ca_cert": str(path)})


@pytest.mark.parametrize("text", [PEM, PEM.replace("\n", "\r\n"), f"# Zürich\n{PEM}"])
def test_a_pem_file_is_the_ca(tmp_path, text):
    assert verify_with(tmp_path, text) == str(tmp_path / "ca.pem")


@pytest.mark.parametrize("text", ["", "\n"])
def test_an_empty_file_leaves_the_systems_cas(tmp_path, text):
    assert verify_with(tmp_path, text) is True


@pytest.mark.parametrize("text", ["not a certificate", PEM.replace("\n", "\r")])
def test_anything_else_is_refused_by_the_options_name(tmp_path, text):
    with pytest.raises(InvalidInput, match=r"netbox_ca_cert names .* not a PEM file"):
        verify_with(tmp_path, text)
