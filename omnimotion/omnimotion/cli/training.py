"""``train``, ``model distil`` and ``train-extractors``."""

import math
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from omnimotion.cli.display import Status
from omnimotion.cli.options import Device
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion_training.optimisation import Progress

_PREPARING = "preparing the clips to learn from, which can take some minutes"
_Datasets = Annotated[
    list[str],
    Option("--dataset", metavar="NAME[:WEIGHT]", help="May be repeated. A weight multiplies how often it is drawn."),
]
_Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
_Steps = Annotated[int | None, Option(metavar="N", min=1, help="Train for this many steps in all.")]


def _weights(datasets: list[str]) -> dict[str, float]:
    from omnimotion_backend.stores.datasets import Dataset

    weights: dict[str, float] = {}
    for entry in datasets:
        name, colon, text = entry.partition(":")
        if Dataset.existing(name).name in weights:
            raise OmniMotionError(f'--dataset: "{name}" is given twice')
        try:
            weights[name] = float(text) if colon else 1.0
        except ValueError:
            weights[name] = math.nan
        if not 0 < weights[name] < math.inf:
            raise OmniMotionError(f"--dataset {entry}: the weight must be a number above zero, such as 0.5")
    return weights


def _show(status: Status, progress: "Progress") -> None:
    validation = "" if progress.validation_loss is None else f", validation {progress.validation_loss:.4f}"
    status.count("step", progress.step, progress.steps, f", loss {progress.loss:.3f}{validation}", announce=True)


def train(
    datasets: _Datasets,
    output: _Folder,
    config: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The recipe: starter, or with --from, fine-tune, by default.")
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="MODEL", help="Begin with this model's weights.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in DIR, if there is one.")] = False,
    steps: _Steps = None,
    device: Device = None,
) -> None:
    """Train a model. DIR holds a usable checkpoint from the first save on."""
    from omnimotion import models
    from omnimotion_engine import checkpoints
    from omnimotion_training import config as recipes

    weights = _weights(datasets)
    model = models.find(start) if start else None
    recipe = recipes.load(config, steps, checkpoints.load_record(model, "denoiser") if model else None)
    from omnimotion_denoiser.devices import choose_device
    from omnimotion_training import allocation, exporting
    from omnimotion_training.processes import joined
    from omnimotion_training.trainer import Trainer

    with (
        joined(choose_device(device)) as (processes, own_device),
        files.claiming(output) if processes.leads else nullcontext(),
        Status() as status,
    ):
        status.show(_PREPARING)
        trainer = Trainer(recipe, weights, output, own_device, model=model, resume=resume, processes=processes)
        allocation.keep_freed_memory()
        trainer.run(partial(_show, status))
        if processes.leads:
            exporting.export(output)
    if processes.leads:
        print(f"{output}: trained; generate with --model {output}")


def distil(
    start: Annotated[str, Argument(metavar="MODEL")],
    output: _Folder,
    datasets: Annotated[
        list[str] | None,
        Option("--dataset", metavar="NAME[:WEIGHT]", help="One that it learned from; may repeat."),
    ] = None,
    config: Annotated[str, Option(metavar="NAME|FILE", help="The recipe.")] = "distil",
    steps: _Steps = None,
    device: Device = None,
) -> None:
    """Copy a model with its fast form, which makes a clip in four passes."""
    from omnimotion import models
    from omnimotion_engine import checkpoints
    from omnimotion_training import config as recipes

    weights = _weights(datasets or [])
    model = models.find(start)
    recipe = recipes.load(config, steps, checkpoints.load_record(model, "denoiser"), usual="distil")
    from omnimotion_denoiser.devices import choose_device
    from omnimotion_training import allocation, exporting
    from omnimotion_training.distilling.distiller import Distiller

    with files.claiming(output), Status() as status:
        status.show(_PREPARING)
        distiller = Distiller(recipe, model, weights, output, choose_device(device))
        allocation.keep_freed_memory()
        distiller.run(partial(_show, status))
        exporting.export(output)
    print(f"{output}: distilled; generate with --model {output}")


def train_extractors(datasets: _Datasets, output: _Folder, steps: _Steps = None, device: Device = None) -> None:
    """Train your own extractors for evaluate."""
    weights = _weights(datasets)
    from omnimotion_denoiser.devices import choose_device
    from omnimotion_training.evaluation import extractor_training

    with files.claiming(output), Status() as status:
        steps = steps or extractor_training.STEPS
        extractor_training.train_extractors(weights, output, choose_device(device), steps, partial(_show, status))
    print(f"{output}: trained; evaluate with --extractors {output}")
