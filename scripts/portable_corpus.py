"""Take the next starter's corpus to another machine in one small file.

    python scripts/portable_corpus.py pack corpus.zip [DATASET...]
    python scripts/portable_corpus.py unpack corpus.zip

The file holds the data sets under OMNIMOTION_HOME, what training measures of their audio, and the text encoder.
Training on it needs no network and no audio library. Motion and speech are rounded, so keep the packed data sets.
"""

import argparse
import bz2
import io
import sys
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import onnx
from prepare_corpus import WEIGHTS
from scipy import fft

from omnimotion_backend.stores.datasets import Dataset, Manifest, encoded, parsed
from omnimotion_backend.stores.takes import Take
from omnimotion_backend.worker_pools import worker_pool
from omnimotion_encoders import text
from omnimotion_motion import files
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.hardware import usable_cores
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT_COUNT, both
from omnimotion_training import config
from omnimotion_training.data import pairs

RECIPE = "next-starter"
TAKES_IN_A_BUNDLE = 100
"""Enough for their captions to compress well, and few enough to keep many cores busy."""
ENCODER_FOLDER = "text-encoder"
JOINT_STEPS = np.where(np.arange(JOINT_COUNT) < BODY_JOINT_COUNT, 0.003, 0.008)
JOINT_STEPS[[0, *both("hip"), *both("knee"), *both("ankle"), *both("foot")]] = 0.001
"""To what the parts of a quaternion are rounded. Legs must stay planted, and a finger's turn moves little."""
ROOT_STEP_METRES = 0.001
EXPRESSION_STEP = 0.01
SPEECH_STEP = 0.02


def rounded(signals, step):
    """(rows, samples) as whole steps of their spectra, byte by byte, most of which are then zero."""
    steps = np.rint(fft.dct(np.asarray(signals, np.float64), norm="ortho") / step).astype("<i4", order="C")
    unsigned = (steps << 1) ^ (steps >> 31)
    return np.ascontiguousarray(np.moveaxis(unsigned[..., None].view(np.uint8), -1, 0))


def restored(planes, step):
    unsigned = np.ascontiguousarray(np.moveaxis(planes, 0, -1)).view("<i4")[..., 0]
    steps = (unsigned >> 1) ^ -(unsigned & 1)
    return fft.idct(steps * step, norm="ortho").astype(np.float32)


def arrays_of(motion):
    rotations = np.moveaxis(quat.continuous(motion.local_rotations), 0, -1)
    expressions = motion.expressions if motion.expressions.any() else motion.expressions[:, :0]
    return {
        "rotations": rounded(rotations, JOINT_STEPS[:, None, None]),
        "root": rounded(motion.root_position.T, ROOT_STEP_METRES),
        "expressions": rounded(expressions.T, EXPRESSION_STEP),
        "contacts": np.ascontiguousarray(motion.contacts.T),
        "captured": motion.captured,
        "betas": motion.betas,
    }


def motion_of(arrays):
    rotations = np.moveaxis(restored(arrays["rotations"], JOINT_STEPS[:, None, None]), -1, 0)
    motion = Motion.of(quat.unit(rotations), restored(arrays["root"], ROOT_STEP_METRES).T)
    expressions = restored(arrays["expressions"], EXPRESSION_STEP).T
    motion.expressions[:, : expressions.shape[1]] = expressions
    return replace(motion, contacts=arrays["contacts"].T, captured=arrays["captured"], betas=arrays["betas"])


def is_speech(cache_name):
    return cache_name.startswith("speech")


def bundled(dataset, takes, conditions):
    """Arrays that are named KEY/record, KEY/motion/NAME and KEY/cache/FILE."""
    origins = dataset.origins()
    arrays = {}
    for take in takes:
        own = {f"motion/{name}": values for name, values in arrays_of(dataset.motion(take)).items()}
        own["record"] = np.frombuffer(take.model_dump_json(exclude_defaults=True).encode(), np.uint8)
        if pairs.heard(dataset, take, origins, conditions):
            for path in dataset.folder.glob(f"cache/*-{pairs.audio_of(dataset, take).stem}.npy"):
                rows = np.load(path)
                own[f"cache/{path.name}"] = rounded(rows, SPEECH_STEP) if is_speech(path.name) else rows
        arrays |= {f"{take.key}/{name}": values for name, values in own.items()}
    bundle = io.BytesIO()
    np.savez(bundle, **arrays)
    return bz2.compress(bundle.getvalue())


def under(arrays, folder):
    return {name.removeprefix(folder): arrays[name] for name in arrays if name.startswith(folder)}


def unbundle(dataset, archive_path, member):
    with ZipFile(archive_path) as archive:
        arrays = np.load(io.BytesIO(bz2.decompress(archive.read(member))))
    for key in {name.partition("/")[0] for name in arrays}:
        take = parsed(Take, arrays[f"{key}/record"].tobytes(), member)
        dataset.put_motion(Path(take.key).name, motion_of(under(arrays, f"{key}/motion/")))
        for name, rows in under(arrays, f"{key}/cache/").items():
            with files.replacing(dataset.folder / "cache" / Path(name).name) as scratch, scratch.open("wb") as file:
                np.save(file, restored(rows, SPEECH_STEP).astype(np.float16) if is_speech(name) else rows)
        dataset.put(take)


def with_weights_as(model_bytes, dtype):
    """An ONNX model with its weights in another precision. It runs only with them in the one that it came in."""
    model = onnx.load_from_string(model_bytes)
    for weight in model.graph.initializer:
        if (values := onnx.numpy_helper.to_array(weight)).dtype.kind == "f":
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(dtype), weight.name))
    return model.SerializeToString()


def pack(path, names):
    recipe = config.load(RECIPE)
    datasets = list(map(Dataset.existing, names))
    tokenizer, model = (text.fetch(recipe.text_encoder, file) for file in (text.TOKENIZER, text.MODEL))
    with files.replacing(path) as scratch, ZipFile(scratch, "w") as archive, worker_pool(usable_cores()) as pool:
        archive.write(tokenizer, f"{ENCODER_FOLDER}/{text.TOKENIZER}")
        archive.writestr(f"{ENCODER_FOLDER}/{text.MODEL}", with_weights_as(model.read_bytes(), np.float16))
        for dataset in datasets:
            archive.writestr(f"{dataset.name}/manifest", encoded(Manifest(origins=dataset.origins())))
            takes = dataset.takes()
            shares = [takes[first : first + TAKES_IN_A_BUNDLE] for first in range(0, len(takes), TAKES_IN_A_BUNDLE)]
            bundles = pool.map(bundled, repeat(dataset), shares, repeat(recipe.network.conditions))
            for number, bundle in enumerate(bundles):
                archive.writestr(f"{dataset.name}/bundles/{number}", bundle)
    print(f"{path}: {path.stat().st_size / 2**20:.0f} MiB")


def unpack(path):
    """A data set's manifest is written last, so one that was cut short does not exist, and is unpacked again."""
    encoder = Settings().home / ENCODER_FOLDER
    with ZipFile(path) as archive, worker_pool(usable_cores()) as pool:
        members = archive.namelist()
        datasets = [Dataset(member.partition("/")[0]) for member in members if member.endswith("/manifest")]
        if present := [dataset.name for dataset in datasets if dataset.origins()]:
            raise OmniMotionError(f'the data set "{present[0]}" is here already; choose another OMNIMOTION_HOME')
        unpacking = []
        for dataset in datasets:
            files.make_folder(dataset.folder / "cache")
            bundles = [member for member in members if member.startswith(f"{dataset.name}/bundles/")]
            unpacking += [pool.submit(unbundle, dataset, path, bundle) for bundle in bundles]
        files.make_folder((encoder / text.MODEL).parent)
        files.write_bytes(encoder / text.TOKENIZER, archive.read(f"{ENCODER_FOLDER}/{text.TOKENIZER}"))
        files.write_bytes(
            encoder / text.MODEL, with_weights_as(archive.read(f"{ENCODER_FOLDER}/{text.MODEL}"), np.float32)
        )
        for bundle in unpacking:
            bundle.result()
        for dataset in datasets:
            for name, origin in parsed(Manifest, archive.read(f"{dataset.name}/manifest"), str(path)).origins.items():
                dataset.put_origin(name, origin)
    print(f"export OMNIMOTION_TEXT_ENCODER_FOLDER={encoder}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["pack", "unpack"])
    parser.add_argument("file", type=Path)
    parser.add_argument("datasets", nargs="*", default=list(WEIGHTS), help="to pack; by default, the recipe's")
    options = parser.parse_args()
    try:
        if options.action == "pack":
            pack(options.file, options.datasets)
        else:
            unpack(options.file)
    except BadZipFile as error:
        sys.exit(f"error: {options.file} is damaged, or a part of it is missing: {error}")
    except (OmniMotionError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
