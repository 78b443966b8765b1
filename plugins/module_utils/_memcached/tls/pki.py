"""X.509 on bytes, and the Secrets that hold them. A private key is parsed only to sign with it or to check it."""

from __future__ import annotations

import base64
import hashlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from ..._core.kube.kinds import Obj, dig
from ..._core.libraries import optional

with optional():
    from cryptography import exceptions, x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.x509.oid import ExtendedKeyUsageOID

BACKDATED = timedelta(minutes=5)  # So that a peer whose clock is behind accepts a new certificate.
_LONGEST_KEY = 8192  # Bytes of PEM, enough for RSA-8192. Checking a far longer key takes hours.
_KEY_USAGES = (
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "key_cert_sign",
    "crl_sign",
    "encipher_only",
    "decipher_only",
)


def entry(secret: Obj | None, key: str) -> bytes:
    return base64.b64decode(dig(secret, "data", key) or "")


def encoded(entries: Mapping[str, bytes]) -> dict[str, str]:
    return {key: base64.b64encode(value).decode() for key, value in entries.items()}


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def certificates(pem: bytes) -> list[x509.Certificate]:
    """Empty for anything that is not PEM certificates."""
    return list(_chain(pem)) if pem else []


@lru_cache(maxsize=64)  # A set's plan looks at each of its certificates several times.
def _chain(pem: bytes) -> tuple[x509.Certificate, ...]:
    try:
        return tuple(map(_parsed, x509.load_pem_x509_certificates(pem)))
    except (ValueError, TypeError, KeyError, x509.InvalidVersion):
        return ()


def _parsed(certificate: x509.Certificate) -> x509.Certificate:
    """Parse the parts that Berth reads. The library does so on first use, and would raise wherever that is."""
    _ = certificate.subject, certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return certificate


def as_pem(chain: Iterable[x509.Certificate]) -> bytes:
    return b"".join(certificate.public_bytes(serialization.Encoding.PEM) for certificate in chain)


@dataclass(frozen=True, repr=False)
class Pair:
    """A certificate and its private key."""

    certificate: x509.Certificate
    pem: bytes
    key: bytes

    @classmethod
    def read(cls, secret: Obj | None, stem: str = "tls") -> Pair | None:
        pem, key = entry(secret, f"{stem}.crt"), entry(secret, f"{stem}.key")
        chain = certificates(pem)
        return cls(chain[0], pem, key) if chain and key else None

    def entries(self, stem: str = "tls") -> dict[str, bytes]:
        return {f"{stem}.crt": self.pem, f"{stem}.key": self.key}

    @property
    def expires(self) -> datetime:
        return self.certificate.not_valid_after_utc

    @property
    def digest(self) -> str:
        return digest(self.pem, self.key)

    @property
    def dns_names(self) -> list[str]:
        try:
            names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except (
            x509.ExtensionNotFound,
            x509.DuplicateExtension,
            x509.UnsupportedGeneralNameType,
            ValueError,
            TypeError,
        ):
            return []
        return sorted(names.get_values_for_type(x509.DNSName))

    def private_key(self) -> ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | None:
        """None unless the key can be read and belongs to the certificate."""
        if len(self.key) > _LONGEST_KEY:
            return None
        try:
            key, certified = serialization.load_pem_private_key(self.key, None), self.certificate.public_key()
        except (ValueError, TypeError, exceptions.UnsupportedAlgorithm):
            return None
        if not isinstance(key, (ec.EllipticCurvePrivateKey, rsa.RSAPrivateKey)):
            return None
        return key if key.public_key() == certified else None

    def is_signed_by(self, authority: x509.Certificate) -> bool:
        try:
            self.certificate.verify_directly_issued_by(authority)
        except (ValueError, TypeError, exceptions.InvalidSignature, exceptions.UnsupportedAlgorithm):
            return False
        return True


def _builder(key: ec.EllipticCurvePrivateKey, now: datetime, until: datetime, *usages: str) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - BACKDATED)
        .not_valid_after(until)
        .add_extension(x509.KeyUsage(**{usage: usage in usages for usage in _KEY_USAGES}), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _pair(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> Pair:
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair(certificate, as_pem([certificate]), pem)


def new_authority(now: datetime, lifetime: timedelta) -> Pair:
    """A new CA. Each has a subject of its own, so that a bundle with two leaves no doubt which one signed."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Berth memcached CA {secrets.token_hex(6)}")])
    builder = _builder(key, now, now + lifetime, "digital_signature", "key_cert_sign").subject_name(name)
    builder = builder.issuer_name(name).add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    return _pair(builder.sign(key, hashes.SHA256()), key)


def issue(authority: Pair, dns_names: Iterable[str], usage: str, now: datetime, lifetime: timedelta) -> Pair | None:
    """A new key, certified no longer than the CA lasts. None if the CA's key is unusable."""
    if (signer := authority.private_key()) is None:
        return None
    key = ec.generate_private_key(ec.SECP256R1())
    purpose = ExtendedKeyUsageOID.SERVER_AUTH if usage == "server auth" else ExtendedKeyUsageOID.CLIENT_AUTH
    builder = (
        _builder(key, now, min(now + lifetime, authority.expires), "digital_signature", "key_encipherment")
        .subject_name(x509.Name([]))
        .issuer_name(authority.certificate.subject)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name) for name in dns_names]), critical=True)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    return _pair(builder.sign(signer, hashes.SHA256()), key)
