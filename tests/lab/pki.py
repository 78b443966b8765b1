"""Throw-away certificates and keys for one API server."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from tests.lab.common import write_private

HOST_NAMES = ("localhost", "*.k8s.example.test")


def write_pki(folder: Path, addresses: list[str], *, key_usage: bool = True) -> None:
    """Write ca.crt, server.crt, admin.crt, their keys, and the key that signs service-account tokens."""
    ca_key = _key(folder / "ca.key")
    ca_name = f"CN=berth-lab-{folder.name}"

    def issue(stem: str, subject: str, *extensions: x509.ExtensionType) -> None:
        public = (ca_key if stem == "ca" else _key(folder / f"{stem}.key")).public_key()
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(ca_name),
            subject_name=x509.Name.from_rfc4514_string(subject),
            public_key=public,
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=3650),
        )
        for extension in (
            x509.BasicConstraints(ca=stem == "ca", path_length=None),
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
        certificate = builder.sign(ca_key, hashes.SHA256())
        (folder / f"{stem}.crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))

    signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    names = [*map(x509.DNSName, HOST_NAMES), *(x509.IPAddress(ip_address(address)) for address in addresses)]
    serves = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    issue("ca", ca_name, *([signs_certificates] if key_usage else []))
    issue("server", "CN=kube-apiserver", x509.SubjectAlternativeName(names), serves)
    issue("admin", "CN=admin-certificate,O=system:masters", x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))
    _key(folder / "service-account.key")


def _key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    write_private(path, pem.decode())
    return key
