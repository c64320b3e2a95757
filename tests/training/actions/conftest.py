import built
import pytest

from omnimotion_training.actions import catalogue

WORDS = 'commands = ["{0}", "{0} now", "{0} here", "{0} once more", "{0} well"]\nwordings = {1}\n'
TABLE = {
    "stand": 'sustained = true\nexamples = [{ take = "mine/stand", loop = "to-and-fro" }]',
    "walk": 'sustained = true\ncarries = true\nexamples = [{ take = "mine/walk" }]',
    "drift": 'sustained = true\nexamples = [{ on = "walk", direction = 45 }]',
    "jump": 'hands = "fist"\nexamples = [{ take = "mine/jump" }]',
    "point": """limb = "right hand"
layer = "right_arm"
[[point.examples]]
on = "stand"
keys = [
    { t = 0.6, right = { at = [20, 120, 45], on = "ground", palm = "down", hand = "point" }, spine = [10, 0, 0] },
    { t = 1.5 },
    { t = 2.1, rest = true },
]""",
    "lunge": """[[lunge.examples]]
on = "stand"
keys = [{ t = 0.6, hips = [0, -15, 25], left_foot = { at = [12, 0, 55] } }, { t = 1.2 }, { t = 1.9, rest = true }]""",
}


@pytest.fixture
def toy_catalogue(command, folder, monkeypatch):
    """A few entries on built takes, in place of the real tables."""
    for name in ("takes", "tables"):
        (folder / name).mkdir()
    built.stand().save("takes/stand.npz")
    built.walk(frames=70).save("takes/walk.npz")
    built.jump().save("takes/jump.npz")
    command("dataset", "add", "mine", "takes")
    entries = [
        f"[{name}]\n{WORDS.format(name, [f'{name} number {number}' for number in range(15)])}{rest}\n"
        for name, rest in TABLE.items()
    ]
    (folder / "tables" / "toys.toml").write_text("".join(entries))
    monkeypatch.setattr(catalogue, "TABLES", folder / "tables")
    return catalogue.load()
