"""Every example in the README and the docs is run, among files with the names that they use."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from contextlib import nullcontext, suppress
from pathlib import Path

import built
import foreign
import pytest
import sounds
import yaml
from downloads import CASES, write
from infra.chart import rendered
from servers import eventually, running

import omnimotion
from omnimotion import models
from omnimotion.cli import run
from omnimotion.cluster import free_ports
from omnimotion_dataset import importer
from omnimotion_motion.settings import Settings
from omnimotion_training import config
from omnimotion_training.actions.schema import Example

ROOT = Path(__file__).parents[1]
PAGES = sorted(str(path.relative_to(ROOT)) for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
SMALL = "[data]\nframes_per_batch = 640\nwordings_per_example = 1\n[run]\npreview_texts = []\nvalidation_batches = 1\n"
CONFIGS = {
    "tuning": SMALL + "[rehearsal]\nclips = 4\n",
    "whole": f'base = "starter"\n{SMALL}',
    "tiny": SMALL + "[network]\nlayers = 1\nwidth = 32\nheads = 2\nparts = { body = 24, hands = 4, jaw = 1 }\n",
}
SHORTENED = {
    r"^(?:omnimotion|python3 run) (serve|studio)\b.*": r"listens \1",
    r"^(omnimotion train --from starter .*?) -o": r"\1 --config tuning.toml --steps 2 -o",
    r"--config starter (.*)--steps 6000": r"--config whole.toml \1--steps 2",
    r"(?<=--nproc-per-node )8(.*)paper": r"2\1tiny.toml --steps 2",
    r"^omnimotion train-(extractors|lips)": r"\g<0> --steps 2",
    r"^omnimotion evaluate": r"\g<0> --repeats 1 --clips 2",
    r"^helm (install|upgrade)(.*?)( --reuse-values)? --set": r"helm template\2 >/dev/null --set",
    r"^docker compose(.*) up .*": r"docker-compose\1 config --quiet",
    r"~/": "",
}
"""So that they end, in seconds, and need no cluster."""
NOT_RUN = {
    "python3 run test": "it is what is running",
    "pip install": "test_deployed.py installs the wheel",
    "python scripts/": "they need the captured data sets",
    "omnimotion model distil": "test_distilling.py runs it",
    "docker build": "there is no engine",
    "export OMNIMOTION_CAPTION_URL": "test_captioner.py sets it to a stand-in server",
    "dotnet run": "test_clients.py builds and runs it",
    "cmake -S": "test_clients.py builds and runs it",
}
LISTENS = """listens() {
    BROWSER=true omnimotion $1 --listen 127.0.0.1:$SPARE_PORT &
    until (: </dev/tcp/127.0.0.1/$SPARE_PORT) 2>/dev/null; do kill -0 $!; sleep 0.2; done
    kill $!; wait $! || true
}
"""


def examples(page):
    found = re.findall(r"^( *)```(\w+)\n(.*?)^ *```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(kind, re.sub(f"(?m)^{indent}", "", text)) for indent, kind, text in found]


@pytest.fixture(scope="module")
def samples(tmp_path_factory, capture_folder):
    folder, walk = tmp_path_factory.mktemp("samples"), built.lively()
    for name in ("hero.glb", "hero.fbx", "Hero.fbx", "SK_Hero.fbx", "take.bvh", "limp.bvh", "walk.npz", "jump.npz"):
        walk.save(folder / name)
    built.walk(frames=150).save(folder / "take.fbx")
    omnimotion.save_clips({"walk": walk, "run": walk[:9]}, folder / "pack.glb")
    (folder / "odd.bvh").write_text(re.sub(r"mixamorig:([LR])\w+Hand\b", r"Paw.\1", foreign.rig(walk).bvh()))
    (folder / "odd.json").write_text(next(text for kind, text in examples("docs/formats.md") if kind == "json"))
    sounds.write(folder / "song.mp3", sounds.drums(110, 1), codec="mp3")
    sounds.write(folder / "line.wav", sounds.voice(2))
    sounds.write(folder / "reply.wav", sounds.voice(2, seed=1))
    (folder / "night.jsonl").write_text('{"text": "wave", "seconds": 1}')
    shutil.copytree(capture_folder, folder / "captures")
    for kind, name in (("beat2", "BEAT2"), ("aistpp", "AIST++")):
        for path, content in CASES[kind].files.items():
            write(folder / "Downloads" / name / path, content)
    (folder / "dances").mkdir()
    for number in range(2):
        built.walk(1 + number / 5, 150).save(folder / f"dances/dance{number}.npz")
        sounds.write(folder / f"dances/dance{number}.wav", sounds.drums(100 + 20 * number, 5))
    (folder / "dances/split.json").write_text('{"test": ["dance0", "dance1"]}')
    for name, text in CONFIGS.items():
        (folder / f"{name}.toml").write_text(text)
    for name in ("run", "infra", "examples"):
        (folder / name).symlink_to(ROOT / name)
    return folder


def prepare(text, folder, monkeypatch, capsys):
    """What a page takes for granted."""
    if "dataset caption mine" in text or "dataset pull studio" in text:
        importer.add("mine", folder / "take.bvh")
        importer.add("studio", folder / "take.bvh")
    if "--dataset dances" in text:
        importer.add("dances", folder / "dances")
    if re.search("(publish|from) my-model", text):
        shutil.copytree(models.find("starter"), folder / "my-model")
    if "$job" in text or "omnimotion backup" in text:
        assert run(["jobs", "submit", "night.jsonl"]) == 0
        monkeypatch.setenv("job", capsys.readouterr().out.strip())


def check_json(text, page, folder, command):
    fields = json.loads(text)
    if page.endswith("requests.md"):
        (folder / "request.json").write_text(text)
        assert command("generate", "--request", "request.json").startswith(fields["name"])
    elif "file" in fields:
        write(folder / "labelled/captions.jsonl", text)
        (folder / "labelled/day1").mkdir()
        built.walk(frames=200).save(folder / "labelled" / fields["file"])
        assert "with 1 captions of their own" in command("dataset", "add", "labelled", "labelled")


def shell(texts):
    lines = [line for text in texts for line in text.splitlines() if not line.startswith(tuple(NOT_RUN))]
    script = "\n".join(lines)
    for pattern, replacement in SHORTENED.items():
        script = re.sub(pattern, replacement, script, flags=re.MULTILINE)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    settings = os.environ | {"PATH": path, "SPARE_PORT": str(free_ports(["it"])["it"])}
    subprocess.run(["bash", "-exc", LISTENS + script], env=settings, check=True, timeout=900)


def reachable(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


# The model card's commands are hours of training, on data that the tests do not have.
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and not page.endswith("model-card.md")])
def test_a_pages_examples_run(page, samples, folder, home, generator, command, program, monkeypatch, capsys):
    shutil.copytree(samples, folder, dirs_exist_ok=True, symlinks=True)
    whole, port = "".join(text for _, text in examples(page)), free_ports(["it"])["it"]
    for name in {"helm", "docker-compose"} if "helm" in whole else ():
        program(name)
    prepare(whole, folder, monkeypatch, capsys)
    blocks = [(kind, text.replace(":50051", f":{port}")) for kind, text in examples(page)]
    served = "--server" in whole
    with running(home, "serve", f"--listen=127.0.0.1:{port}") if served else nullcontext():
        eventually(lambda: not served or reachable(port))
        shell(text for kind, text in blocks if kind == "sh")
        names = {"omnimotion": omnimotion, "generator": generator, "motion": built.wave()}
        for kind, text in blocks:
            if kind == "python":
                exec(text, names)
            elif kind == "json":
                check_json(text, page, folder, command)
            elif kind == "toml" and page.endswith("actions.md"):
                assert Example.model_validate(tomllib.loads(text)["knock"]["examples"][0]).keys
            elif kind == "toml":
                (folder / "it.toml").write_text(text)
                assert config.load("it.toml") != config.load(None)
            elif kind == "yaml":
                assert rendered(yaml.safe_load(text))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text("utf-8")):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_every_setting_is_in_the_docs():
    text = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("operations", "captions"))
    assert [name for name in Settings.model_fields if f"{name.upper()}`" not in text] == []
