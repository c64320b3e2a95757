import base64
import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import built
import numpy as np
import pytest
from PIL import Image

from omnimotion.cli import run
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_captioner import measured, vision
from omnimotion_training.data import examples, feature_cache

PARTS = dict.fromkeys(["legs", "torso", "head", "left_arm", "right_arm"], "moves")
GOOD = json.dumps(
    {"summary": "a cheery wave", "phases": [{"start": 0.5, "end": 9, "text": "the hand flutters"}], "body_parts": PARTS}
)


@pytest.fixture
def dataset(command, folder):
    built.wave("left").save("greeting.npz")
    command("dataset", "add", "mine", "greeting.npz")
    return Dataset("mine")


@pytest.fixture
def endpoint(monkeypatch):
    """A stand-in that plays its ``script`` of statuses, messages and silences, and then answers well."""
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.arrivals.append((time.monotonic(), self.headers["Authorization"]))
            step = server.script.pop(0) if server.script else {"content": GOOD}
            if step == "silence":
                finished.wait(30)
                return
            body = {"error": {"message": "no"}} if isinstance(step, int) else {"choices": [{"message": step}]}
            content = b"<html>" if step == "html" else json.dumps(body).encode()
            self.send_response(step if isinstance(step, int) else 200)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                "Retry-After": 0,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests, server.arrivals = [], [], []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings = {"URL": f"http://127.0.0.1:{server.server_port}/v1", "MODEL": "tiny", "RATE": "6000", "TIMEOUT": "2"}
    for name, value in settings.items():
        monkeypatch.setenv(f"OMNIMOTION_CAPTION_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(vision, "_FIRST_WAIT_SECONDS", 0.01)
    yield server
    finished.set()
    server.shutdown()
    server.server_close()


def description(dataset):
    return dataset.takes()[0].descriptions[0]


def test_with_no_endpoint_all_three_levels_are_measured_and_no_socket_is_opened(dataset, command, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *arguments: pytest.fail("something left the machine"))
    command("dataset", "caption", "mine")
    written = description(dataset)
    assert (written.source, written.summary) == ("measured", "a person waves with the left hand")
    assert written.phases[0].start < 1 < 3 < written.phases[0].end
    assert ("is raised" in written.body_parts.left_arm, written.body_parts.right_arm) == (
        True,
        "hangs at the side",
    )
    assert json.loads(command("dataset", "caption", "mine", "--json"))["unchanged"] == 1


@pytest.mark.parametrize("frames", [1, 2, 14])
def test_the_shortest_clip_has_an_outline(frames):
    assert measured.outline(built.stand()[:frames]).summary == "a person stands"


def test_the_model_gets_frames_labels_and_facts_and_is_paid_once(dataset, endpoint, command, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-host")
    command("dataset", "caption", "mine")
    picture, notes = endpoint.requests[0]["messages"][1]["content"]
    assert (
        np.asarray(Image.open(io.BytesIO(base64.b64decode(picture["image_url"]["url"].partition(",")[2])))).std() > 10
    )
    assert '"greeting"' in notes["text"]
    assert "waves with the left hand" in notes["text"]
    assert "another-host" not in endpoint.arrivals[0][1]
    written = description(dataset)
    assert (written.source, written.summary, written.phases[0].end) == ("model-labelled by tiny", "a cheery wave", 4)
    learned = {example.text for example in examples.examples_of(feature_cache.load(dataset, "train", 300)[0], 1)}
    assert {"a cheery wave", "the hand flutters", "greeting"} <= learned

    command("dataset", "add", "copy", "greeting.npz")
    command("dataset", "caption", "copy")
    monkeypatch.delenv("OMNIMOTION_CAPTION_URL")
    command("dataset", "caption", "mine")
    assert len(endpoint.requests) == 1
    assert description(Dataset("copy")) == description(dataset) == written


@pytest.mark.parametrize(
    "script",
    [
        [429, 429, 503],
        ["silence"],
        ["html", {"content": GOOD[:-9]}, {"content": '{"summary": "x"}'}, {"content": None}],
        [{"content": GOOD.replace("0.5", "77")}, {"content": f"```json\n{GOOD}\n```"}],
    ],
)
def test_passing_trouble_is_retried(dataset, endpoint, command, script):
    endpoint.script += script
    command("dataset", "caption", "mine")
    assert (description(dataset).summary, endpoint.script) == ("a cheery wave", [])


@pytest.mark.parametrize(
    ("script", "cause", "asked", "then"),
    [
        ([{"refusal": "I cannot"}], "refused: 'I cannot'", 1, "measured"),
        ([{"content": "{"}] * 5, "did not fit the schema", 6, "model"),
    ],
)
def test_a_clip_that_the_model_fails_is_measured_and_reported(dataset, endpoint, capsys, script, cause, asked, then):
    endpoint.script += script
    assert run(["dataset", "caption", "mine"]) == 1
    assert cause in capsys.readouterr().err
    assert description(dataset).source == "measured"
    run(["dataset", "caption", "mine"])
    assert (len(endpoint.requests), description(dataset).source.partition("-")[0]) == (asked, then)


def test_the_schema_has_only_keywords_that_azure_takes(dataset, endpoint, command):
    def keywords(schema):
        parts = [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]
        return set(schema).union(*map(keywords, parts))

    command("dataset", "caption", "mine")
    schema = endpoint.requests[0]["response_format"]["json_schema"]["schema"]
    assert keywords(schema) == {"type", "properties", "required", "additionalProperties", "items"}


def test_a_wrong_key_or_setting_stops_at_once(dataset, endpoint, refusal, monkeypatch):
    endpoint.script.append(401)
    assert "127.0.0.1 answered 401" in refusal("dataset", "caption", "mine")
    assert len(endpoint.requests) == 1
    monkeypatch.setenv("OMNIMOTION_CAPTION_RATE", "fast")
    assert "OMNIMOTION_CAPTION_RATE:" in refusal("dataset", "caption", "mine")


def test_requests_keep_to_the_rate_limit(dataset, endpoint, command, monkeypatch):
    monkeypatch.setenv("OMNIMOTION_CAPTION_RATE", "200")
    endpoint.script += [429, 429, 429]
    began = time.monotonic()
    command("dataset", "caption", "mine")
    assert endpoint.arrivals[3][0] - began >= 0.9
