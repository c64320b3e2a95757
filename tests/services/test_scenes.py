"""A scene's file and a prop, across real processes."""

import json

import built
import furnished
import glb_player
import numpy as np

MUG = furnished.thing("mug", [0.5, 0, 5], [0.08, 0.1, 0.08], "prop")
REQUEST = {
    "name": "sitter",
    "seed": 1,
    "scene": {"file": "room.glb", "things": [MUG]},
    "start": {"position": [0, 0, 4]},
    "timeline": [{"text": "picks it up", "with": "mug"}, {"text": "sits down", "on": "Chair.001", "with": "mug"}],
}


def test_a_room_and_a_prop_serve_for_a_call_and_for_a_job(client, generator, folder, command):
    furnished.save_room(folder / "room.glb")
    embedded = generator.generate(request=REQUEST)
    served = client.generate(request=REQUEST)
    assert built.apart(served, embedded) < 1e-4
    assert [thing.name for thing in served.scene] == [thing.name for thing in embedded.scene]

    (folder / "batch.jsonl").write_text(json.dumps(REQUEST))
    job = command("jobs", "submit", "batch.jsonl").strip()
    command("jobs", "wait", job)
    command("jobs", "fetch", job, "-o", "out")
    played = glb_player.Played(folder / "out/sitter.glb")
    assert "Chair.001" in played.bones
    assert np.allclose(played.bones["pelvis"][:, :3, 3], embedded.root_position, atol=1e-3)
    mug = played.bones["mug"][:, :3, 3]
    assert np.allclose(mug, embedded.props["mug"].positions, atol=1e-3)
    assert np.linalg.norm(mug[-1] - mug[0]) > 1
    assert np.allclose(served.props["mug"].positions, mug, atol=1e-3)
