"""Certificates for the control plane, and faulty ones for tests."""

import ipaddress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


@dataclass
class Pair:
    certificate: x509.Certificate
    private: ec.EllipticCurvePrivateKey

    @property
    def pem(self):
        return self.certificate.public_bytes(serialization.Encoding.PEM).decode()

    @property
    def key(self):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        return self.private.private_bytes(*form, serialization.NoEncryption()).decode()

    def write(self, directory, stem="tls"):
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{stem}.crt").write_text(self.pem)
        (directory / f"{stem}.key").write_text(self.key)
        return directory / f"{stem}.crt", directory / f"{stem}.key"


def _host(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def issue(name, ca=None, hosts=(), group=None, days=2, since=-10):
    """Without `ca`, the result is a CA. Negative `days` give an expired certificate."""
    key = ec.generate_private_key(ec.SECP256R1())
    parts = [(NameOID.COMMON_NAME, name)] + ([(NameOID.ORGANIZATION_NAME, group)] if group else [])
    subject = x509.Name([x509.NameAttribute(*part) for part in parts])
    signer, now = ca.private if ca else key, datetime.now(timezone.utc)
    usage = x509.KeyUsage(True, False, False, False, False, ca is None, False, False, False)
    builder = (
        x509.CertificateBuilder(ca.certificate.subject if ca else subject, subject, key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now + timedelta(days=since))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca is None, None), True)
        .add_extension(usage, True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    )
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName([_host(host) for host in hosts]), False)
    return Pair(builder.sign(signer, hashes.SHA256()), key)
