"""Rooms, seats and steps, and measures of a motion among them. They use no code of the scenes' own."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

FEET = [7, 10, 8, 11]


def thing(name, position, size, kind="obstacle", heading=0.0, **more):
    fields = {"name": name, "kind": kind, "position": list(position), "size": list(size), "heading": float(heading)}
    return fields | more


def seat(height, heading=180):
    return thing("chair", [0.5, 0, 2], [0.45, height, 0.45], "seat", heading)


def stairs(count=5, rise=0.17, tread=0.28, heading=0):
    return thing("stairs", [0, 0, 3], [1.2, count * rise, count * tread], "steps", heading, steps=count)


def own(box, points):
    """(..., 3) points, from the middle of a box's base and along its axes."""
    return (points - np.array(box["position"])) @ Rotation.from_euler("y", box["heading"], degrees=True).as_matrix()


def depths(box, points):
    """How far each point is inside a box, or less than zero."""
    half = np.array(box["size"]) / 2
    return (half - np.abs(own(box, points) - half * [0, 1, 0])).min(-1)


def gaps(box, points):
    """How far each point is from a box, over the ground."""
    return np.linalg.norm(np.maximum(np.abs(own(box, points)) - np.array(box["size"]) / 2, 0)[..., ::2], axis=-1)


def room(seed):
    """A request to cross a walled room of 8 by 8 m, among 8 to 14 boxes, to a chair, a cabinet or a mug on a table."""
    random = np.random.default_rng(seed)
    things = [
        thing(
            f"wall{turn}", [4 * np.sin(np.radians(turn)), 0, 4 * np.cos(np.radians(turn))], [8, 2.5, 0.1], heading=turn
        )
        for turn in (0, 90, 180, 270)
    ]
    way = random.uniform(0, 2 * np.pi)
    start = random.uniform(2, 2.8) * np.array([np.sin(way), 0, np.cos(way)])
    end = -start
    heading = random.uniform(0, 360)
    if seed % 3 == 0:
        things.append(thing("goal", end, [0.45, 0.45, 0.45], "seat", heading))
    elif seed % 3 == 1:
        things.append(thing("goal", end, [0.8, 1.8, 0.5], heading=heading))
    else:
        things.append(thing("table", end, [0.8, 0.75, 0.8], heading=heading))
        things.append(thing("goal", end + np.array([0.1, 0.75, 0.1]), [0.08, 0.1, 0.08], "prop"))
    wanted = len(things) + random.integers(8, 15)
    while len(things) < wanted:
        place = random.uniform(-3.5, 3.5, 3) * [1, 0, 1]
        size = random.uniform([0.3, 0.2, 0.3], [1.5, 2, 1.0])
        box = thing(f"box{len(things)}", place, size, heading=random.uniform(0, 180))
        if gaps(box, start) > 0.5 and gaps(box, end) > 1:
            things.append(box)
    return {
        "seed": seed,
        "scene": {"things": things},
        "start": {"position": start.tolist(), "heading": random.uniform(0, 360)},
        "timeline": [{"text": "walks", "to": "goal"}],
    }


def facing(joints):
    """Degrees, from the hips of (frames, 55, 3)."""
    across = joints[:, 1] - joints[:, 2]
    return np.degrees(np.arctan2(-across[:, 2], across[:, 0]))


def degrees_apart(one, other):
    return np.abs((one - other + 180) % 360 - 180)


def sliding(joints, fps=30):
    """The mean speed over the ground of whichever ankle or ball is stillest, in cm/s."""
    return 100 * fps * np.linalg.norm(np.diff(joints[:, FEET][..., ::2], axis=0), axis=-1).min(1).mean()


def walk(request, joints):
    """How a walk through a ``room`` went: metres, degrees, m/s and cm/s."""
    things = request["scene"]["things"]
    goal = next(box for box in things if box["name"] == "goal")
    pelvis = joints[:, 0]
    way = np.array(goal["position"]) - pelvis[-1]
    wanted = goal["heading"] if goal["kind"] == "seat" else np.degrees(np.arctan2(way[0], way[2]))
    speeds = np.linalg.norm((pelvis[15:] - pelvis[:-15])[:, ::2], axis=1) * 2
    return {
        "deepest": max(depths(box, joints).max() for box in things),
        "gap": gaps(goal, pelvis[-1]),
        "turn": degrees_apart(facing(joints)[-1], wanted),
        "speed": np.median(speeds[speeds > 0.3]),
        "fastest": speeds.max(),
        "sliding": sliding(joints),
    }


def is_good(measures):
    arrived = measures["gap"] < 0.8 and measures["turn"] < 20
    natural = measures["speed"] > 0.8 and measures["fastest"] < 1.7
    return bool(arrived and natural and measures["deepest"] <= 0 and measures["sliding"] < 5)


def rest_gaps(box, skin):
    """For each frame of (frames, vertices, 3), how far its lowest vertex over a seat is above it."""
    return np.where(gaps(box, skin) == 0, skin[..., 1], np.inf).min(1) - box["position"][1] - box["size"][1]


def tread_heights(box, points):
    """The height of the steps, or of the floor, under (..., 3) points."""
    (_, height, depth) = box["size"]
    number = np.ceil((own(box, points)[..., 2] / depth + 0.5) * box["steps"])
    return np.where(gaps(box, points) == 0, number.clip(1, box["steps"]) * height / box["steps"], 0)


def sole_gaps(box, foot):
    """For each frame of a foot's (frames, vertices, 3): how far it is above the steps, and how deep it is in them."""
    above = foot[..., 1] - tread_heights(box, foot)
    (width, height, depth) = box["size"]
    slabs = [
        box | {"position": np.array(box["position"]) + shift, "size": [width, height * share, depth / box["steps"]]}
        for share in np.arange(1, box["steps"] + 1) / box["steps"]
        for shift in [
            Rotation.from_euler("y", box["heading"], degrees=True).apply(
                [0, 0, depth * (share - 0.5 - 0.5 / box["steps"])]
            )
        ]
    ]
    deepest = np.max([depths(slab, foot).max(1) for slab in slabs], 0)
    return np.where(above > -0.04, above, np.inf).min(1), deepest


def feet_of(skin):
    """The (frames, vertices, 3) of each foot, which are those lowest at the end, on either side of the body."""
    last = skin[-1]
    low = np.flatnonzero(last[:, 1] < last[:, 1].min() + 0.05)
    is_left = last[low, 0] > last[low, 0].mean()
    return skin[:, low[is_left]], skin[:, low[~is_left]]


def save_room(path):
    """A GLB as a modeller leaves it: groups, turned and scaled nodes, turns in the vertices, and walls of one mesh."""
    import trimesh

    def box(low, high):
        return trimesh.creation.box(bounds=np.array([low, high], float))

    def placed(x, z, degrees=0, scale=1):
        matrix = trimesh.transformations.rotation_matrix(np.radians(degrees), [0, 1, 0]) * [scale, scale, scale, 1]
        matrix[:3, 3] = x, 0, z
        return matrix

    scene = trimesh.Scene()
    shell = [box([-5, -0.1, -3], [5, 0, 7]), box([-5, 2.6, -3], [5, 2.7, 7])]
    partition = [box([-5, 0, 2], [1.5, 2.6, 2.1]), box([2.4, 0, 2], [5, 2.6, 2.1]), box([1.5, 2.1, 2], [2.4, 2.6, 2.1])]
    scene.add_geometry(trimesh.util.concatenate(shell + partition), node_name="Room")
    # In centimetres, with its back on its own +X.
    scene.graph.update("Chair.001", matrix=placed(-1, 5, 30, 0.01))
    parts = {"cushion": box([-22, 40, -22], [22, 47, 22]), "back": box([18, 47, -22], [22, 95, 22])}
    parts |= {f"leg{x}{z}": box([x - 2, 0, z - 2], [x + 2, 40, z + 2]) for x in (-20, 20) for z in (-20, 20)}
    for name, part in parts.items():
        scene.add_geometry(part, node_name=name, parent_node_name="Chair.001")
    slabs = [box([-0.6, 0.18 * number, 0.3 * number], [0.6, 0.18 * (number + 1), 1.2]) for number in range(4)]
    scene.add_geometry(trimesh.util.concatenate(slabs).apply_transform(placed(3, 4, 20)), node_name="Cube.007")
    scene.export(path)
    return path


def is_planted(foot, most_metres):
    """For each frame of (frames, vertices, 3), whether some of it stays put since the one before and until the next."""
    is_still = np.linalg.norm(np.diff(foot, axis=0), axis=-1) < most_metres
    return np.pad((is_still[1:] & is_still[:-1]).any(1), 1)


def has_a_way(request):
    """Whether a disc 70 cm across can get from a room's start to within a metre of its goal, on a fine grid."""
    things = request["scene"]["things"]
    ticks = np.arange(-4, 4, 0.02)
    grid = np.stack(np.meshgrid(ticks, [0], ticks, indexing="ij"), -1)[:, 0]
    regions, _ = ndimage.label(np.min([gaps(box, grid) for box in things], 0) > 0.35)
    start = regions[tuple(np.searchsorted(ticks, request["start"]["position"][::2]))]
    return bool((gaps(next(box for box in things if box["name"] == "goal"), grid)[regions == start] < 1).any())
