"""Each public source as a few files built to its makers' layout, with what they should import as."""

import json
import pickle
from dataclasses import dataclass, field

import built
import foreign
import joblib
import numpy as np
import torch

from omnimotion_motion import quaternions as quat

WALK = built.lively()
Y, Z, DOWN = foreign.smplx(WALK), foreign.smplx(WALK, quat.Z), foreign.smplx(WALK, -quat.Y)
BVH, FBX = foreign.rig(WALK).bvh, foreign.fbx(foreign.rig(WALK))


def joined(fields, width=156):
    face = [np.zeros((60, 9))] * (width == 165)
    parts = [fields["global_orient"], fields["body_pose"], *face, fields["left_hand_pose"], fields["right_hand_pose"]]
    return np.concatenate(parts, 1)[:, :width]


def amass(fields):
    return {"root_orient": fields["global_orient"], "pose_body": fields["body_pose"], "trans": fields["transl"]}


def turns(values):
    return quat.from_axis_angle(values.reshape(60, -1, 3))


def matrices(fields):
    return {
        name: (values if name == "transl" else quat.to_matrix(turns(values))).tolist()
        for name, values in fields.items()
    }


def easymocap(frame, person=0):
    poses = joined(Z)[frame : frame + 1] * (np.arange(156) > 2)
    return {
        "id": person,
        "poses": poses.tolist(),
        "Rh": Z["global_orient"][[frame]].tolist(),
        "Th": Z["transl"][[frame]].tolist(),
    }


def oakink(frame):
    wxyz = {
        name: torch.tensor(np.roll(turns(values), 1, -1)[[frame]]) for name, values in Y.items() if name != "transl"
    }
    return {"world_rot": wxyz.pop("global_orient")[0], "world_tsl": torch.tensor(Y["transl"][[frame]]), **wxyz}


def mmm():
    """It faces +Y with its arms down, walks that way, and holds its left arm out to the side."""
    frames = "".join(
        f"<MotionFrame><Timestep>{n / 100}</Timestep><RootPosition>0 {10 * n} 930 </RootPosition>"
        "<RootRotation>0 0 0</RootRotation>"
        f"<JointPosition>1.5 {0.4 * np.sin(n / 16)} {-0.4 * np.sin(n / 16)} -0.1 </JointPosition></MotionFrame>"
        for n in range(200)
    )
    order = "".join(f"<Joint name='{name}_joint'/>" for name in ("LSy", "LHx", "RHx", "LKx"))
    return f"<MMM><Motion><JointOrder>{order}</JointOrder><MotionFrames>{frames}</MotionFrames></Motion></MMM>"


@dataclass
class Case:
    files: dict
    frames: int = 60
    caption: str | None = None
    split: str = "train"
    takes: int = 1
    links: dict = field(default_factory=dict)


MOTION_X = np.concatenate([joined(Y), np.zeros((60, 153)), Y["transl"], np.zeros((60, 10))], 1)
ROWS_6D = quat.to_matrix(turns(joined(Y)))[..., :2, :].reshape(60, -1)
INTERHUMAN = np.pad(
    quat.rotate(quat.between(quat.Y, quat.Z), WALK.joint_positions()[:, :22]).reshape(60, -1), [(0, 0), (0, 426)]
)
UNITY = {
    "rotations": (WALK.world_pose(24)[0] * [1, -1, -1, 1]).tolist(),
    "root_positions": (WALK.root_position * [-1, 1, 1]).tolist(),
}
AIST = {"smpl_poses": joined(Y, 72), "smpl_trans": 90 * Y["transl"], "smpl_scaling": np.array([90.0])}
TILT = np.array([0, -0.8, 0.6])
RICH = foreign.smplx(WALK, TILT) | {"left_hand_pose": np.ones((60, 12)), "right_hand_pose": np.ones((60, 12))}
TACO = "Hand_Poses/(stir, spoon, bowl)/20231105_019"
CASES = {
    "mixamo": Case({"Happy Walk.fbx": FBX}, caption="happy walk"),
    "kit": Case({"00001_mmm.xml": mmm(), "00001_annotations.json": ["A person walks."]}, caption="A person walks."),
    "omomo": Case(
        {
            "test_diffusion_manip_seq_joints24.p": {
                0: amass(Z) | {"seq_name": "sub16_mop_001", "gender": np.array("male")}
            },
            "omomo_text_anno_json_data/sub16_mop_001.json": {"sub16_mop_001": "Lift the mop."},
            "captured_objects/mop_cleaned_simplified_top.obj": "",
        },
        caption="Lift the mop.",
        split="test",
        links={"object": 2},
    ),
    "idea400": Case(
        {
            "motion_data/smplx_322/idea400/subset_0000/Walk.npy": MOTION_X,
            "face_motion_data/smplx_322/humanml/1.npy": MOTION_X,
            "texts/semantic_labels/idea400/subset_0000/Walk.txt": "walking\n",
        },
        caption="walking",
    ),
    "100style": Case(
        {
            "100STYLE/BigSteps/BigSteps_FW.bvh": BVH(60),
            "100STYLE/Frame_Cuts.csv": "STYLE_NAME,BR_START,BR_STOP,FW_START,FW_STOP\nBigSteps,N/A,N/A,10,50",
        },
        frames=20,
        caption="walk forward in the big steps style",
    ),
    "humanml3d": Case(
        {
            **{
                f"new_joint_vecs/{name}.npy": foreign.humanml3d(WALK.joint_positions())
                for name in ("000021", "M000021")
            },
            "texts/000021.txt": "a man walks.#a/DET man/NOUN#0.0#0.0\n",
            "train.txt": "000001\n",
            "val.txt": "000021\r\nM000021\r\n",
        },
        frames=90,
        caption="a man walks.",
        split="val",
    ),
    "amass": Case(
        {
            "SFU/0005/0005_Walking001_poses.npz": {
                "poses": joined(Z),
                "trans": Z["transl"],
                "mocap_framerate": 120.00005,
                "gender": b"male",
            }
        },
        frames=15,
        caption="walking",
        split="val",
    ),
    "choreomaster": Case(
        {
            "motion_fbx/a@1.fbx": FBX,
            "music_clip/a@1.wav": "RIFF",
            "label_json/a@1.json": {"motion_style1": "cute", "motion_style2": "kpop"},
        },
        caption="dance in the style cute, kpop",
        links={"audio": 1},
    ),
    "finedance": Case(
        {
            **{f"motion/{number}.npy": np.concatenate([Y["transl"], ROWS_6D], 1) for number in ("012", "116")},
            "music_wav/012.wav": "RIFF",
            "label_json/012.json": {"name": "song", "style1": "Street", "style2": "Popping"},
        },
        caption="dance in the style Street, Popping",
        split="test",
        links={"audio": 1},
    ),
    "phantomdance": Case({"motion/one.json": UNITY, "music/one.wav": "RIFF"}, caption="dance", links={"audio": 1}),
    "aistpp": Case(
        {
            **{f"motions/gHO_sBM_cAll_d19_mHO0_ch0{number}.pkl": AIST for number in (1, 2)},
            "keypoints3d/gHO_sBM_cAll_d19_mHO0_ch01.pkl": {"keypoints3d": np.zeros((60, 17, 3))},
            "ignore_list.txt": "gHO_sBM_cAll_d19_mHO0_ch02",
            "splits/crossmodal_test.txt": "gHO_sBM_cAll_d19_mHO0_ch01\ngHO_sBM_cAll_d19_mHO0_ch02",
        },
        frames=30,
        caption="a person dances house",
        split="test",
    ),
    "motorica": Case(
        {"bvh/kthjazz_gTP_sFM_sngl_d01_007.bvh": BVH(120), "wav/kthjazz_gTP_sFM_sngl_d01_007.wav": "RIFF"},
        frames=15,
        caption="a person dances tap",
        links={"audio": 1},
    ),
    "aioz": Case(
        {
            "motions_smpl/x.y_01.pkl": {
                "smpl_poses": np.stack([joined(Y, 72)] * 3),
                "root_trans": Y["transl"] + np.arange(3)[:, None, None] * quat.X,
            },
            "musics/x.y_01.wav": "RIFF",
            "val_split_sequence_names.txt": "x.y_01",
        },
        caption="dance in a group",
        split="val",
        takes=3,
        links={"partner": 2, "audio": 1},
    ),
    "beat2": Case(
        {
            **{
                f"smplxflame_30/2_scott_0_{n}.npz": {
                    "poses": joined(Y, 165),
                    "trans": Y["transl"],
                    "expressions": np.ones((60, 100)),
                }
                for n in (1, 2)
            },
            "wave16k/2_scott_0_1.wav": "RIFF",
            "textgrid/2_scott_0_1.TextGrid": "",
            "train_test_split.csv": "id,type\n2_scott_0_1,test\n2_scott_0_2,additional\n",
        },
        caption="a person talks and gestures",
        split="test",
        links={"audio": 1, "transcript": 1},
    ),
    "humansc3d": Case({"train/s01/smplx/001.json": matrices(Z), "train/s01/gpp/001.json": {}}, frames=36),
    "interhuman": Case(
        {
            **{f"motions_processed/person{n}/7.npy": INTERHUMAN + n * np.eye(3)[0, np.arange(492) % 3] for n in (1, 2)},
            "motions/7.pkl": {"person1": amass(Z), "person2": amass(Z)},
            "annots/7.txt": "two people walk.\n",
            "split/test.txt": "7\n",
        },
        caption="two people walk.",
        split="test",
        takes=2,
        links={"partner": 1},
    ),
    "inter-x": Case(
        {
            **{
                f"motions/G001T000A000R000/P{n}.npz": amass(Y) | {"pose_body": Y["body_pose"].reshape(60, 21, 3)}
                for n in (1, 2)
            },
            "texts/G001T000A000R000.txt": "They hug.",
            "splits/val.txt": "G001T000A000R000",
        },
        frames=15,
        caption="They hug.",
        split="val",
        takes=2,
        links={"partner": 1},
    ),
    "arctic": Case(
        {
            "raw_seqs/s05/box_grab_01.smplx.npy": np.array(Z),
            "raw_seqs/s05/box_grab_01.object.npy": np.zeros((60, 7)),
            "meta/object_vtemplates/box/mesh.obj": "",
            "splits_json/protocol_p1.json": {"val": ["s05/box_grab_01"]},
        },
        caption="grab the box",
        split="val",
        links={"object": 2},
    ),
    "taco": Case(
        {
            **{
                f"{TACO}/{side}_hand.pkl": {
                    f"{n + 1:05}": {"hand_pose": torch.full((48,), n / 120), "hand_trans": torch.zeros(3)}
                    for n in range(60)
                }
                for side in ("left", "right")
            },
            f"{TACO.replace('Hand', 'Object')}/tool_001.npy": np.zeros((60, 4, 4)),
            "Object_Models/001_cm.obj": "",
            "v1_overall_data_train_test_split.txt": "20231105_019,test_2",
        },
        caption="stir the bowl with the spoon",
        split="test",
        links={"object": 2},
    ),
    "fit3d": Case({"train/s03/smplx/walk_the_box.json": matrices(Z)}, frames=36, caption="walk the box"),
    "behave": Case(
        {
            "Date03_Sub03_stool_lift/smpl_fit_all.npz": {
                name: np.delete(values, [20, 21], 0)
                for name, values in {
                    "poses": joined(DOWN),
                    "trans": DOWN["transl"],
                    "frame_times": [f"t{3 + n / 30:08.3f}" for n in range(60)],
                }.items()
            },
            "Date03_Sub03_stool_lift/object_fit_all.npz": {"angles": np.zeros((58, 3))},
            "objects/stool/stool.obj": "",
            "split.json": {"train": [], "test": ["Date03_Sub03_stool_lift"]},
        },
        caption="a person handles a stool",
        split="test",
        links={"object": 2},
    ),
    "chairs": Case(
        {
            **{
                f"DATA/human_{name}.npy": np.tile(DOWN[key][::5], (4, 1))
                for name, key in {"pose": "body_pose", "orient": "global_orient", "transl": "transl"}.items()
            },
            "DATA/img_name.npy": np.array(
                [f"{take}/{view}/{n:04}.png" for take in ("0001", "0002") for view in (1, 2) for n in range(0, 60, 5)]
            ),
            "DATA/object_id.npy": np.zeros(48),
        },
        frames=56,
        caption="a person uses a chair",
        takes=2,
        links={"object": 1},
    ),
    "hoi-m3": Case(
        {
            **{f"mocap/office_data01/smpl/{n:06}.json": [easymocap(n, 1), easymocap(n, 0)] for n in range(60)},
            "mocap/office_data01/object/cup/json/000000.json": {},
            "train_test_split.json": {"test": ["office_data01"]},
        },
        frames=30,
        split="test",
        takes=2,
        links={"partner": 1, "object": 1},
    ),
    "oakink2": Case(
        {
            "anno_preview/scene_01__A001++seq.pkl": {
                "raw_smplx": {n: oakink(n) for n in range(60)},
                "obj_transf": {"cup": {0: np.eye(4)}},
            },
            "program/desc_info/scene_01__A001++seq.json": {"(None, (0, 48))": {"seg_desc": "Pour the tea."}},
        },
        frames=15,
        caption="Pour the tea.",
        links={"object": 1},
    ),
    "neuraldome": Case(
        {
            **{f"mocap/subject02_desk/smpl/{n:06}.json": {"annots": [easymocap(n)]} for n in range(60)},
            "scaned_object/desk/desk_face1000.obj": "",
        },
        frames=30,
        caption="a person handles a desk",
        split="test",
        links={"object": 1},
    ),
    "emdb": Case(
        {
            "P8/68_outdoor_walk/P8_68_outdoor_walk_data.pkl": {
                "smpl": {"poses_root": Y["global_orient"], "poses_body": joined(Y, 72)[:, 3:], "trans": Y["transl"]}
            }
        },
        caption="outdoor walk",
    ),
    "rich": Case(
        {
            **{
                f"bodies/val/Gym_010_lunge1/{n:05}/010.pkl": {name: values[[n]] for name, values in RICH.items()}
                for n in range(60)
            },
            "multicam2world/Gym_multicam2world.json": {
                "c": 1,
                "R": np.stack([quat.X, np.cross(TILT, quat.X), TILT], 1).tolist(),
            },
            "scan_calibration/Gym/scan_camcoord.ply": "",
        },
        caption="lunge",
        split="val",
        links={"scene": 2},
    ),
    "lafan1": Case(
        {"fallAndGetUp1_subject5.bvh": foreign.rig(WALK, rest="collapsed").bvh()},
        caption="fall and get up",
        split="test",
    ),
    "trumans": Case(
        {
            **{
                f"{place}/2023-01-14@22-06-10_smplx_results.pkl": Y | {"betas": [], "gender": []}
                for place in ("smplx_result", "smplx_result_in_cam")
            },
            "Actions/2023-01-14@22-06-10.txt": "0\t45\tpick up the pen\n",
            "Object_all/Object_pose/2023-01-14@22-06-10.npy": np.array({}),
            "Scene_mesh/room.obj": "",
        },
        caption="pick up the pen",
        links={"object": 1, "scene": 1},
    ),
    "circle": Case(
        {
            "s1/reach_001/take.npz": {"poses": joined(Y, 165), "trans": Y["transl"], "mocap_frame_rate": 120},
            "s1/reach_001/take.bvh": BVH(),
            "102815835-no-doors.glb": "",
        },
        frames=15,
        caption="a person reaches for something in a room",
        links={"scene": 1},
    ),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        savers = {
            ".json": lambda: path.write_text(json.dumps(content)),
            ".pkl": lambda: path.write_bytes(pickle.dumps(content)),
            ".p": lambda: joblib.dump(content, path),
            ".npy": lambda: np.save(path, content),
            ".npz": lambda: np.savez(path, **content),
        }
        savers[path.suffix]()
