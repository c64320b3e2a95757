"""A real MinIO that encrypts with KMS, and a stand-in on loopback for the service that gives a role its keys."""

import base64
import hashlib
import io
import json
import os
import subprocess
import threading
import uuid
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from minio import Minio
from minio.credentials import AssumeRoleProvider
from servers import eventually

from omnimotion.cluster import free_ports
from omnimotion_backend.stores import bucket, objects
from omnimotion_motion.errors import OmniMotionError, UnavailableError

USER, PASSWORD = "user", "password"


@pytest.fixture(scope="module")
def address(tmp_path_factory, program):
    folder = tmp_path_factory.mktemp("minio")
    api, console = (f"127.0.0.1:{port}" for port in free_ports(["api", "console"]).values())
    settings = {"ROOT_USER": USER, "ROOT_PASSWORD": PASSWORD, "UPDATE": "off", "BROWSER": "off"}
    settings |= {"KMS_SECRET_KEY": f"test:{base64.b64encode(bytes(32)).decode()}", "KMS_AUTO_ENCRYPTION": "on"}
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    command = [program("minio"), "server", "--quiet", "--certs-dir", folder, "--address", api]
    with subprocess.Popen([*command, "--console-address", console, folder / "disk"], env=environment) as process:
        try:
            store = bucket.Bucket(f"http://{USER}:{PASSWORD}@{api}/studio")
            eventually(lambda: objects.put(store, "first", b"1") is None)
            yield api
        finally:
            process.kill()


@pytest.fixture
def prefix():
    return f"teams/{uuid.uuid4().hex}"


def test_tags_are_of_the_content_under_kms_and_in_parts_and_are_asked_for_once(address, prefix, monkeypatch):
    monkeypatch.setattr(bucket, "_PART_BYTES", 5 * 2**20)
    store = bucket.Bucket(f"http://{USER}:{PASSWORD}@{address}/studio/{prefix}")
    other_tool = Minio(address, USER, PASSWORD, secure=False)
    expected = {}
    for name, content in {"small": b"take", "parts": bytes(6 * 2**20)}.items():
        objects.put(store, f"set/{name}", content)
        theirs = f"{prefix}/set/their-{name}"
        etag = other_tool.put_object("studio", theirs, io.BytesIO(content), len(content), part_size=5 * 2**20).etag
        expected |= dict.fromkeys([f"set/{name}", f"set/their-{name}"], hashlib.md5(content).hexdigest())
        assert etag != expected[f"set/{name}"]
    assert store.listed("set/") == expected
    with monkeypatch.context() as patched:
        patched.delattr(Minio, "stat_object")
        assert store.listed("set/") == expected
    objects.put(store, "set/small", b"retake")
    assert store.listed("set/small") == {"set/small": hashlib.md5(b"retake").hexdigest()}


def test_a_prefix_keeps_a_system_to_its_own_part_of_a_bucket(address, prefix):
    whole, own, neighbour = (
        bucket.Bucket(f"http://{USER}:{PASSWORD}@{address}/studio/{path}") for path in ("", f"{prefix}/", f"{prefix}2")
    )
    objects.put(own, "assets/a", b"ours")
    objects.put(neighbour, "assets/a", b"theirs")
    assert own.names("assets/") == ["assets/a"]
    assert objects.get(own, "assets/a") == objects.get(whole, f"{prefix}/assets/a") == b"ours"
    objects.delete_all(own, "assets/")
    assert (own.names("assets/"), objects.get(neighbour, "assets/a")) == ([], b"theirs")


@pytest.mark.parametrize(
    "url",
    [
        "s3://a:hush@127.0.0.1:1/studio",
        "http://a:hush@127.0.0.1:1",
        "http://hush@127.0.0.1:1/studio",
        "http://a:hush/hush@127.0.0.1:1/studio",
        "http://a:hush@127.0.0.1:1/My Bucket",
        "http://a:hush@127.0.0.1:1/studio/../other",
    ],
)
def test_a_malformed_url_is_refused_without_its_secret(url, refusal, monkeypatch):
    monkeypatch.setenv("OMNIMOTION_STORAGE_URL", url)
    message = refusal("model", "list")
    assert message.startswith("error: OMNIMOTION_STORAGE_URL: ")
    assert "hush" not in message


@pytest.fixture
def role_service(address):
    """Gives out MinIO's temporary keys as EC2, a container's agent and STS do."""
    keys = AssumeRoleProvider(sts_endpoint=f"http://{address}", access_key=USER, secret_key=PASSWORD).retrieve()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            expiry = (datetime.now(UTC) + server.lifetime).strftime("%Y-%m-%dT%H:%M:%SZ")
            fields = {"AccessKeyId": keys.access_key, "SecretAccessKey": keys.secret_key, "Expiration": expiry}
            if self.path.endswith(("/api/token", "/security-credentials/")):
                reply = "studio"
            elif "AssumeRoleWithWebIdentity" in self.path:
                fields["SessionToken"] = keys.session_token
                inner = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
                result = "AssumeRoleWithWebIdentityResult"
                reply = f"<Response><{result}><Credentials>{inner}</Credentials></{result}></Response>"
            else:
                reply = json.dumps(fields | {"Token": keys.session_token})
            server.calls += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(reply.encode())

        do_PUT = do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.lifetime, server.status, server.calls = timedelta(hours=1), 200, 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["instance", "container", "service account"])
def role(request, role_service, tmp_path, monkeypatch):
    # Both endpoints are always the stand-in's, so that no choice of provider can fall back on a real address.
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", role_service.url)
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", role_service.url)
    if request.param == "instance":
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    elif request.param == "container":
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{role_service.url}/keys")
    else:
        (tmp_path / "token").write_text("hush")
        monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    return role_service


def test_a_url_with_no_keys_uses_the_role_and_renews_its_keys(address, prefix, role):
    role.lifetime = timedelta(0)
    store = bucket.Bucket(f"http://{address}/studio/{prefix}")
    objects.put(store, "take", b"motion")
    role.lifetime, before = timedelta(hours=1), role.calls
    assert objects.get(store, "take") == b"motion"
    renewed = role.calls
    assert store.names("take") == ["take"]
    assert 0 < before < renewed == role.calls


@pytest.mark.parametrize(("status", "kind"), [(403, OmniMotionError), (503, UnavailableError)])
def test_a_role_that_gives_no_keys_is_named_as_the_cause(address, role, status, kind):
    role.status = status
    with pytest.raises(OmniMotionError, match="nor an IAM role gives any") as raised:
        bucket.Bucket(f"http://{address}/studio").names("first")
    assert raised.type is kind


def test_keys_in_variables_come_before_a_role(address, role, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", USER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
    assert bucket.Bucket(f"http://{address}/studio").names("first") == ["first"]
    assert role.calls == 0
