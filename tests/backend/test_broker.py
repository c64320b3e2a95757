"""A real Redis that speaks only TLS."""

import subprocess

import pytest
import redis
from servers import eventually

from omnimotion.cluster import free_ports
from omnimotion_backend.queue.broker import Notifier


@pytest.fixture
def secure_redis(tmp_path, program):
    """A client of it. Its certificate, `redis.crt`, is for 127.0.0.1 alone."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "redis.key"]
    names = ["-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [program("openssl"), "req", "-x509", *key, *names, "-out", "redis.crt"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    port = free_ports(["redis"])["redis"]
    tls = f"--tls-port {port} --tls-cert-file redis.crt --tls-key-file redis.key --tls-auth-clients no"
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--logfile", "log", *tls.split()]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            eventually(lambda: (tmp_path / "log").exists() and "Ready to accept" in (tmp_path / "log").read_text())
            yield redis.Redis("127.0.0.1", port, ssl=True, ssl_ca_certs=str(tmp_path / "redis.crt"))
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("host", "trusted", "messages"), [("127.0.0.1", True, 1), ("127.0.0.1", False, 0), ("localhost", True, 0)]
)
def test_a_brokers_certificate_and_name_are_checked(
    secure_redis, tmp_path, monkeypatch, caplog, host, trusted, messages
):
    monkeypatch.setenv("OMNIMOTION_BROKER_URL", f"rediss://{host}:{secure_redis.get_connection_kwargs()['port']}")
    if trusted:
        monkeypatch.setenv("OMNIMOTION_TLS_CA", str(tmp_path / "redis.crt"))
    Notifier().notify("import", 1)
    assert secure_redis.llen("import") == messages
    assert ("certificate verify failed" in caplog.text) == (not messages)
