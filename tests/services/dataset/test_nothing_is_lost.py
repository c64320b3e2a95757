"""Random sequences of add, change, remove, push, pull, backup and restore, from two homes.

The model knows nothing of how takes are merged. It keeps, for each copy and each file, the values that the copy
should hold and the commands that it has heard of. A copy that has heard of all that another has must simply win.
"""

import copy
import shutil
from dataclasses import dataclass, field
from itertools import count
from random import Random

import pytest
from captures import labels, licences, write

from omnimotion.cli import run
from omnimotion_backend.stores import datasets
from omnimotion_backend.stores.datasets import Dataset

SOURCES = ["first/takes", "second/takes"]
FILES = [(source, day) for source in SOURCES for day in ("day1", "day2")]
"""Every source is called takes, and every file take1.bvh."""
HOMES = ["ann", "bo"]
STEPS = 45


@dataclass
class Known:
    """What one copy should know of one file."""

    values: dict | None = None
    heard: set = field(default_factory=set)
    held: set = field(default_factory=set)
    """Every value that it, or a copy that it has merged, has had."""


class Studio:
    def __init__(self, seed, go_to, store, capsys):
        self.random = Random(seed)
        self.go_to = go_to
        self.store = store
        self.capsys = capsys
        self.serial = count(5)
        self.file_of = {}
        self.on_disk = {}
        self.copies = {name: {file: Known() for file in FILES} for name in [*HOMES, "store"]}
        self.backups = []
        write({f"{source}/LICENSE": source for source in SOURCES})
        for file in FILES:
            self.on_disk[file] = {}
            for label in ("frames", "caption", "split", "audio"):
                self.edit(file, label)

    def edit(self, file, label):
        number = next(self.serial)
        split = self.random.choice(["train", "val", "test"])
        name, value, content = {
            "frames": ("take1.bvh", number, number),
            "caption": ("captions.jsonl", f"caption {number}", [("take1.bvh", f"caption {number}")]),
            "split": ("split.json", split, {split: ["take1.bvh"]}),
            "audio": ("take1.ogg", f"sound {number}", f"sound {number}"),
        }[label]
        write({"/".join([*file, name]): content})
        self.on_disk[file][label] = value
        self.file_of[number] = file

    def command(self, *arguments):
        status = run(list(arguments))
        return status, self.capsys.readouterr().err

    def must(self, *arguments):
        status, error = self.command(*arguments)
        assert status == 0, error

    def seen_in(self, name):
        self.go_to("onlooker" if name == "store" else name)
        if name == "store":
            shutil.rmtree(Dataset("mine").folder, ignore_errors=True)
            self.command("dataset", "pull", "mine")
        found = dict.fromkeys(FILES)
        terms = licences()
        for frames, take in labels().items():
            file = self.file_of[frames]
            assert found[file] is None, "two takes of one file"
            assert terms[frames] == {file[0]}
            found[file] = take._asdict() | {"frames": frames}
        return found

    def check(self, name):
        assert self.seen_in(name) == {file: known.values for file, known in self.copies[name].items()}

    def tell(self, home, file, values):
        known = self.copies[home][file]
        if values != known.values:
            known.values = copy.copy(values)
            known.heard.add(next(self.serial))
            known.held.update((values or {}).items())

    def add(self, home, source=None):
        source = source or self.random.choice(SOURCES)
        self.must("dataset", "add", "mine", source)
        for file in FILES:
            if file[0] == source:
                self.tell(home, file, self.on_disk[file])

    def change(self, home):
        file = self.random.choice(FILES)
        self.edit(file, self.random.choice(["frames", "caption", "caption", "split", "audio"]))
        self.add(home, file[0])

    def remove(self, home):
        if takes := sorted(Dataset("mine"), key=lambda take: take.frames):
            take = self.random.choice(takes)
            self.must("dataset", "remove", "mine", "--take", take.key)
            self.tell(home, self.file_of[take.frames], None)

    def push(self, home):
        if datasets.names():
            self.exchange("push", home, source=home, target="store")

    def pull(self, home):
        if any(known.values for known in self.copies["store"].values()):
            self.exchange("pull", home, source="store", target=home)

    def exchange(self, action, home, source, target):
        pairs = {file: (self.copies[target][file], self.copies[source][file]) for file in FILES}
        status, error = self.command("dataset", action, "mine")
        if status:
            assert "disagree on" in error
            assert any(not in_order(*pair) and pair[0].values != pair[1].values for pair in pairs.values()), error
            self.check(target)
            self.go_to(home)
            self.must("dataset", action, "mine", "--prefer", self.random.choice(["local", "store"]))
        for file, values in self.seen_in(target).items():
            ours, theirs = pairs[file]
            if in_order(ours, theirs):
                assert values == max(ours, theirs, key=lambda known: len(known.heard)).values
            else:
                check_merged(values, ours, theirs, chosen=bool(status))
                if ours.values != theirs.values:
                    ours.heard.add(next(self.serial))
            ours.values = values
            ours.heard |= theirs.heard
            ours.held |= theirs.held

    def backup(self, home):
        if datasets.names():
            folder = f"backup{len(self.backups)}"
            self.must("backup", folder)
            self.backups.append((folder, copy.deepcopy((self.copies[home], self.copies["store"]))))

    def restore(self, home):
        """After the store is lost, and half of the time the home's copy too. A copy that is still there stays."""
        if not self.backups:
            return
        folder, then = self.random.choice(self.backups)
        at_home, self.copies["store"] = copy.deepcopy(then)
        shutil.rmtree(self.store / "datasets", ignore_errors=True)
        if self.random.random() < 0.5:
            shutil.rmtree(Dataset("mine").folder, ignore_errors=True)
        was_there = bool(datasets.names())
        status, error = self.command("restore", folder)
        assert status == 0 or (was_there and "stay so: mine" in error), error
        if status == 0:
            self.copies[home] = at_home
        self.check("store")


def in_order(first, second):
    return first.heard <= second.heard or second.heard <= first.heard


def check_merged(values, ours, theirs, chosen):
    """Both changed the file. Nothing is made up, and unless the user chose, nothing goes unseen by the other side."""
    assert values or not (ours.values and theirs.values)
    for label, value in (values or {}).items():
        assert value in [side.values[label] for side in (ours, theirs) if side.values]
    for side, other in ((ours, theirs), (theirs, ours)):
        dropped = {*(side.values or {}).items()} - {*(values or {}).items()}
        assert chosen or dropped <= other.held


@pytest.mark.parametrize("seed", [0, 1, 2, 18])
def test_no_caption_split_audio_or_licence_is_lost_or_moves(seed, folder, go_to, tmp_path, capsys):
    studio = Studio(seed, go_to, tmp_path / "store", capsys)
    weights = {"add": 1, "change": 4, "remove": 2, "push": 4, "pull": 4, "backup": 1, "restore": 1}
    for action in studio.random.choices(list(weights), list(weights.values()), k=STEPS):
        home = studio.random.choice(HOMES)
        go_to(home)
        getattr(studio, action)(home)
        studio.check(home)
    for home in HOMES:
        for action in (studio.add, studio.pull, studio.push):
            go_to(home)
            action(home)
    go_to(HOMES[0])
    studio.pull(HOMES[0])
    assert studio.seen_in("ann") == studio.seen_in("bo") == studio.seen_in("store")
