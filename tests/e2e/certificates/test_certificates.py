"""`certs`, --cert-dir, --cert-secret and --client-ca-file."""

import base64
import socket
import ssl
import time

import pytest
from cryptography import x509

from harness import objects as o
from harness import pki
from harness.control_plane import b64
from harness.keeper import cli
from harness.process import free_port, stays, wait_for


def served(keeper):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with context.wrap_socket(socket.create_connection((keeper.address, keeper.port))) as connection:
        return x509.load_der_x509_certificate(connection.getpeercert(True))


def served_hosts(pem):
    names = x509.load_pem_x509_certificate(pem.encode()).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return [str(name.value) for name in names.value]


def secret_data(site):
    secret = site.api.get(o.make("v1", "Secret", site.ns, "mcm-keeper-certs")) or {"data": {}}
    return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}


def bundles(site):
    configurations = [api.get(obj) for api, obj in site.litter if "webhooks" in obj]
    return [webhook["clientConfig"].get("caBundle") for found in configurations for webhook in found["webhooks"]]


@pytest.mark.races
def test_mounted_secret_is_reloaded_and_a_bad_pair_is_not(site):
    """shell-operator 487"""
    mount, ca = site.dir / "mount", pki.issue("ca")
    first, second, third = (pki.issue(name, ca, ["127.0.0.1"]) for name in "abc")

    def project(version, certificate, key):
        (mount / version).mkdir(parents=True)
        (mount / version / "tls.crt").write_bytes(certificate.encode())
        (mount / version / "tls.key").write_bytes(key.encode())
        (mount / "..next").symlink_to(version)
        (mount / "..next").replace(mount / "..data")

    project("..1", first.pem, first.key)
    for name in ("tls.crt", "tls.key"):
        (mount / name).symlink_to(f"..data/{name}")
    keeper = site.launch(f"--cert-dir={mount}").wait_ready()
    assert served(keeper) == first.certificate
    project("..2", *(f"# from Windows\n{text}".replace("\n", "\r\n") for text in (second.pem + ca.pem, second.key)))
    wait_for(lambda: served(keeper) == second.certificate)
    expiry = second.certificate.not_valid_after_utc.timestamp()
    wait_for(lambda: keeper.metric("certificate_expiry_timestamp_seconds") == expiry)
    expired = pki.issue("d", ca, ["127.0.0.1"], days=-1)
    early = pki.issue("e", ca, ["127.0.0.1"], since=1)
    faults = {
        "does not match": (third.pem, first.key),
        "not in PEM": ("", third.key),
        "expired": (expired.pem, expired.key),
        "not valid before": (early.pem, early.key),
    }
    for cause, files in faults.items():
        project(".." + cause, *files)
        keeper.wait_log(cause)
        assert served(keeper) == second.certificate and keeper.probe("/readyz")[0] == 200


def test_client_ca_turns_away_missing_expired_and_foreign_certificates(site):
    ca = pki.issue("clients")
    keeper = site.launch(f"--client-ca-file={ca.write(site.dir, 'clients')[0]}").wait_ready()

    def post(pair, version):
        context = keeper.tls_context()
        context.maximum_version = version
        if pair:
            context.load_cert_chain(*pair.write(site.dir, "client"))
        return keeper.post("/validate", o.review(o.machine(site.ns)), context)[0]

    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        assert post(pki.issue("apiserver", ca), version) == 200
        for pair in (None, pki.issue("apiserver", ca, days=-1), pki.issue("apiserver", pki.issue("clients"))):
            with pytest.raises(OSError):
                post(pair, version)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_below_1_2_is_refused(running):
    context = running.keeper.tls_context()
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version, context.maximum_version = ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1
    with pytest.raises(OSError) as refused:
        running.keeper.post("/validate", "{}", context)
    assert "NO_PROTOCOLS" not in str(refused.value)  # the client did offer them


@pytest.mark.races
def test_replicas_that_start_together_share_one_set_and_write_both_clusters(new_site, shoot):
    site = new_site(target=shoot).install()
    replicas = [
        site.launch("--cert-secret=mcm-keeper-certs", port=port) for port in (free_port(), free_port(), site.port)
    ]
    certificates = {served(replica.wait_ready()) for replica in replicas}
    data = secret_data(site)
    assert certificates == {x509.load_pem_x509_certificate(data["tls.crt"].encode())}
    assert certificates.pop().public_key().curve.name == "secp256r1"
    wait_for(lambda: bundles(site) == [b64(data["ca.crt"])] * 6)
    site.wait_for_webhooks()

    api, configuration = next((api, obj) for api, obj in site.litter if "webhooks" in obj and api is site.nodes)
    api.patch(configuration, [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}])
    wait_for(lambda: bundles(site) == [b64(data["ca.crt"])] * 6)
    for replica in replicas:
        replica.stop()
    before = site.writes()
    site.start("--cert-secret=mcm-keeper-certs")
    stays(lambda: site.writes() == before, 2)
    assert "PRIVATE KEY" not in "".join(replica.log for replica in replicas)


def test_set_from_a_replica_whose_clock_ran_ahead_is_replaced(site):
    site.start("--cert-secret=mcm-keeper-certs").stop()
    ca = pki.issue("ca", days=3000, since=250)
    hosts = served_hosts(secret_data(site)["tls.crt"])
    early = pki.issue("early", ca, hosts, days=600, since=250)
    data = {"ca.crt": ca.pem, "issuer.crt": ca.pem, "issuer.key": ca.key, "tls.crt": early.pem, "tls.key": early.key}
    site.api.patch(o.make("v1", "Secret", site.ns, "mcm-keeper-certs"), {"stringData": data})
    site.start("--cert-secret=mcm-keeper-certs")
    assert served(site.keeper).not_valid_before_utc.timestamp() < time.time() and o.stamp(site.machine_class())


def test_certificate_that_is_not_valid_yet_keeps_the_replica_unready_and_fails_the_check(site):
    pki.issue("early", pki.issue("ca"), ["127.0.0.1"], days=600, since=250).write(site.dir / "early")
    site.launch("--leader-elect", f"--cert-dir={site.dir / 'early'}").wait_watching()
    assert site.keeper.probe("/readyz") == (503, "the certificate is not valid yet\n")
    wait_for(lambda: "it is not valid before" in site.cli("check", check=False).stdout, interval=0.5)


@pytest.mark.slow
@pytest.mark.races
def test_rotation_of_ca_and_serving_certificate_fails_no_review(new_site, shoot):
    site = new_site(target=shoot).install()
    flags = ("--cert-secret=mcm-keeper-certs", "--cert-lifetime=20s")
    site.launch(*flags, port=free_port())
    keeper = site.start(*flags)
    strict = {"failurePolicy": "Fail", "timeoutSeconds": 30}
    for api, obj in site.litter:
        if "webhooks" in obj:
            api.patch(obj, [{"op": "replace", "path": f"/webhooks/0/{k}", "value": v} for k, v in strict.items()])
    first = served(keeper)
    issuers, serials = set(), set()
    node = o.make("v1", "Node", None, "probe", metadata={"annotations": {o.PRESERVE: "now"}})
    # The API servers keep their connections, so the test makes the handshakes that a new one would.
    while time.time() < first.not_valid_after_utc.timestamp() + 25:
        assert o.stamp(site.api.create(o.machine_class(site.ns), dryRun="All")) == "1"
        site.nodes.create(node, dryRun="All")
        read_at = time.monotonic()
        for bundle in set(bundles(site)):
            context = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
            try:
                assert keeper.post("/validate", o.review(node), context)[0] == 200
            except ssl.SSLCertVerificationError as error:  # a replaced bundle serves for a tenth of the lifetime
                assert time.monotonic() - read_at > 2 and "expired" not in error.verify_message
        issuers.add(served(keeper).issuer), serials.add(served(keeper).serial_number)
        time.sleep(0.1)
    assert len(issuers) >= 2 and len(serials) > len(issuers)


def test_secret_of_another_issuer_is_served_but_never_written(site):
    pair = pki.issue("theirs", pki.issue("ca"), ["127.0.0.1"])
    secret = site.secret("mcm-keeper-certs", **{"tls.crt": pair.pem, "tls.key": pair.key})
    keeper = site.launch("--cert-secret=mcm-keeper-certs").wait_ready()
    keeper.wait_log("not issued by mcm-keeper")
    assert served(keeper) == pair.certificate and site.api.get(secret) == secret


def test_certs_keeps_its_ca_and_guards_the_keys(site):
    directory = site.dir / "certs"
    before = (directory / "tls.crt").read_text()
    assert (
        "CA that was there" in cli("certs", "--cert-dir", directory, "--host", "a.example", "127.0.0.1", "::1").stdout
    )
    assert (directory / "ca.crt").read_text() == site.ca and (directory / "tls.crt").read_text() != before
    assert {(directory / name).stat().st_mode & 0o777 for name in ("ca.key", "tls.key")} == {0o600}
    site.start()
