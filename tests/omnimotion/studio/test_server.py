"""The studio's calls, with no browser: its guards, its files and its kept takes."""

import copy
import http.client
import io
import json
import re
import shutil
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import built
import numpy as np
import pytest
import rigged
import trimesh
from servers import eventually, running

from omnimotion import Generator, OmniMotionError, load
from omnimotion.client import Client
from omnimotion.studio.app import Source, Studio
from omnimotion.studio.brief import Brief
from omnimotion.studio.server import Server
from omnimotion.studio.suggestions import suggestions
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_engine.vocabulary import KnownAction, Vocabulary
from omnimotion_gateway.service import MotionServicer
from omnimotion_motion import files
from omnimotion_proto.v1.gateway_pb2 import DescribeModelRequest

STORED = Path(__file__).parents[2] / "stored"
BATCH = "0123456789abcdef"
WAVE = Brief(request={"seed": "1", "seconds": 1, "timeline": [{"text": "a person waves"}]})


def ask(hosted, path, body=b"{}", method="POST", **headers):
    address = hosted.url.removeprefix("http://")
    with closing(http.client.HTTPConnection(address)) as connection:
        sent = {"Origin": hosted.url, "Host": address} | {
            name.replace("_", "-"): text for name, text in headers.items()
        }
        connection.request(method, path, body, {name: text for name, text in sent.items() if text})
        response = connection.getresponse()
        content = response.read()
        return json.loads(content) if response.headers["Content-Type"] == "application/json" else response.status


def upload(hosted, name, content, **headers):
    return ask(hosted, f"/upload?{urlencode({'batch': BATCH, 'name': name})}", content, **headers)


def test_it_answers_only_its_own_page_on_loopback(hosted, refusal):
    assert "needs OMNIMOTION_INSECURE=1" in refusal("studio", "--listen", "0.0.0.0:0")
    assert ask(hosted, "/state")["takes"] == []
    assert ask(hosted, "/state", Origin="http://other.example") == 403
    assert ask(hosted, "/state", Origin=None) == 403
    assert ask(hosted, "/state", Host="other.example", Origin="http://other.example") == 403
    assert ask(hosted, "/", None, "GET", Host="other.example") == 403
    assert ask(hosted, "/", None, "GET") == 200
    assert ask(hosted, "/../app.py", None, "GET") == ask(hosted, "/close") == 404


def test_a_taken_port_gives_way_to_the_next_and_a_folder_has_one_studio(refusal, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken, Server(*taken.getsockname()) as server:
        assert server.server_address[1] > taken.getsockname()[1]
    with files.claiming(folder / "takes"):
        assert "another command is writing" in refusal("studio", "--listen=127.0.0.1:0", "--takes", "takes")


def test_it_ends_cleanly_with_calls_under_way_and_a_silent_connection(home):
    answers = []

    def follow(hosted, waits):
        with suppress(OSError, http.client.HTTPException):
            while True:
                answers.append(state := ask(hosted, "/state"))
                if waits:
                    ask(hosted, "/state", json.dumps({"run": state["run"], "version": state["version"]}))

    with ThreadPoolExecutor(30) as pool, running(home, "studio", "--no-browser", "--listen=127.0.0.1:0") as studio:
        url = eventually(lambda: re.search(r"studio is at (\S+);", (home / "studio.log").read_text()))[1]
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)):
            for number in range(30):
                pool.submit(follow, SimpleNamespace(url=url), waits=number > 3)
            eventually(lambda: len(answers) > 200)
            studio.terminate()
            assert studio.wait(15) == 0
    assert "Traceback" not in (home / "studio.log").read_text()


def test_a_request_reaches_no_file_but_those_that_were_sent(hosted, folder):
    built.walk().save(private := folder / "private.npz")
    assert upload(hosted, "../../note.txt", b"text") == {}
    for name in (str(private), f"{BATCH}/../../../../work/private.npz"):
        brief = WAVE.model_copy(update={"request": WAVE.request | {"reference": name}})
        failure = ask(hosted, "/make", json.dumps({"brief": brief.model_dump()}))["failure"]
        assert failure["text"] == "private.npz: the studio does not have this file; add it again"

    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packed:
        packed.writestr("../out.json", json.dumps({"reference": str(private)}))
    upload(hosted, "request.zip", archive.getvalue())
    assert {*hosted.studio.uploads.addresses(BATCH)} == {f"{BATCH}/.._.._note.txt", f"{BATCH}/._/out.json"}
    assert "drop the two together" in ask(hosted, "/open", json.dumps({"batch": BATCH}))["failure"]["text"]


def test_what_is_too_large_or_malformed_is_refused(hosted):
    assert "over the limit of 256 MiB" in upload(hosted, "a.glb", b"", Content_Length=str(2**29))["failure"]["text"]
    assert "over the limit" in ask(hosted, "/make", b"", Content_Length=str(2**24))["failure"]["text"]
    assert "not a ZIP archive" in upload(hosted, "a.zip", b"PK")["failure"]["text"]
    assert "not a JSON object" in ask(hosted, "/make", b"[1")["failure"]["text"]
    assert "no take 7" in ask(hosted, "/pick", b'{"number": 7}')["failure"]["text"]
    assert hosted.studio.uploads.addresses(BATCH) == []


def test_dropped_sounds_are_told_apart(hosted, shared):
    for path in sorted((shared / "samples/audio").iterdir()):
        hosted.studio.uploads.add(batch := hosted.studio.uploads.new_batch(), path.name, [path.read_bytes()])
        assert hosted.studio.open(batch)["role"] == path.name.partition("_")[0], path.name


def test_a_take_of_another_model_is_saved_as_it_was_or_not_at_all(hosted):
    hosted.studio.make(WAVE)
    _, shown = hosted.studio.save(1, "glb")
    other = Generator(STORED / "checkpoint-1")
    with closing(Studio(replace(hosted.source, maker=other), hosted.folder)) as studio:
        assert studio.save(1, "glb")[1] == shown
        with pytest.raises(OmniMotionError, match="another model or release; save it as GLB or NPZ"):
            studio.save(1, "fbx")


def test_takes_share_their_characters_mesh_and_a_damaged_one_costs_no_other(hosted):
    for number in range(3):
        hosted.studio.make(WAVE.variation(number))
    stored = sum(path.stat().st_size for path in (hosted.folder / "pieces").iterdir())
    assert stored < 2 * len(hosted.studio.save(1, "glb")[1])

    (damaged := hosted.folder / "takes/3.json").write_text("{")
    with closing(Studio(hosted.source, hosted.folder)) as studio:
        assert (studio.state()["picked"], len(studio.state()["takes"])) == (2, 2)
        assert studio.make(WAVE)["picked"] == 4
    assert damaged.read_text() == "{"


def test_stored_takes_open_with_their_files(hosted, folder):
    stored = shutil.copytree(STORED / "studio-1", "stored")
    with closing(Studio(hosted.source, Path(stored))) as studio:
        assert studio.take(studio.state()["picked"])["brief"]["request"]["timeline"] == [{"text": "a person waves"}]
        Path("take.glb").write_bytes(studio.save(1, "glb")[1])
        assert load("take.glb").seconds == 0.5
        assert "bones.bvh" in zipfile.ZipFile(io.BytesIO(studio.save(1, "request")[1])).namelist()


def test_a_dropped_room_is_a_scene_whose_nodes_prompts_can_name(hosted):
    room = trimesh.Scene()
    room.add_geometry(trimesh.creation.box(bounds=[[-0.2, 0, 1.8], [0.2, 0.45, 2.2]]), "stool")
    hosted.studio.uploads.add(BATCH, "room.glb", [room.export(file_type="glb")])
    opened = hosted.studio.open(BATCH)
    assert opened["role"] == "scene"
    hosted.studio.make(Brief(request=WAVE.request | {"scene": {"file": opened["address"]}}))
    assert [(thing["name"], thing["kind"]) for thing in hosted.studio.take(1)["things"]] == [("stool", "seat")]


def test_on_a_server_a_small_character_sits_on_the_seat_of_a_scenes_file(generator, home, folder):
    hero = rigged.mannequin()
    hero.move_branch("pelvis", 0.7 * np.eye(3))
    hero.save("hero.glb")
    room = trimesh.Scene()
    room.add_geometry(trimesh.creation.box(bounds=[[0.8, 0, 1.8], [1.2, 0.3, 2.2]]), "stool")
    client = Client(MotionServicer(lambda: generator._pipeline, Catalogue()))
    request = {
        "timeline": [{"text": "sits", "on": "stool", "seconds": 1}],
        "scene": {"file": f"{BATCH}/room.glb"},
        "output": {"rig": f"{BATCH}/hero.glb"},
        "seed": "1",
    }
    seated = []
    for name, maker in {"served": client, "embedded": generator}.items():
        with closing(Studio(Source(maker), home / name)) as studio:
            studio.uploads.add(BATCH, "hero.glb", [Path("hero.glb").read_bytes()])
            studio.uploads.add(BATCH, "room.glb", [room.export(file_type="glb")])
            studio.make(Brief(request=request))
            assert studio.take(1)["things"][0]["x"] == pytest.approx([0.8, 1.2], abs=1e-3)
            Path("seated.npz").write_bytes(studio.save(1, "npz")[1])
            seated.append(load("seated.npz").root_position[-1])
    assert seated[0] == pytest.approx(seated[1], abs=0.02)


def test_a_gateway_lists_its_models_actions(generator):
    walk = KnownAction(name="walk", family="gaits", origins=["captured"], prompts=["walks"], meaning="AQ==")
    pipeline = copy.copy(generator._pipeline)
    pipeline.checkpoint = pipeline.checkpoint.model_copy(update={"vocabulary": Vocabulary(actions=[walk], words="")})
    (action,) = MotionServicer(lambda: pipeline, Catalogue()).DescribeModel(DescribeModelRequest()).actions
    assert (action.name, action.prompts) == ("walk", ["walks"])


def test_suggestions_match_the_beginnings_of_words_and_offer_each_action_once():
    actions = [["a person walks up stairs", "climbs the stairs"], ["a person walks", "walking"], ["a person waves"]]
    assert suggestions("someone is walking", actions, []) == ["a person walks", "a person walks up stairs"]
    assert suggestions("running", [["starts running"], ["runs"]], []) == ["runs", "starts running"]
    assert suggestions("a per", [["walks"]], []) == ["walks"]
    assert suggestions("stairs cli", actions, []) == ["climbs the stairs"]
    assert suggestions("wav", actions, ["waves wildly", "jumps"]) == ["waves wildly", "a person waves"]
