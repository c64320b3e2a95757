"""``evaluate``."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from omnimotion.cli import display
from omnimotion.cli.options import Device, Json, Model
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion_backend.stores.takes import Split
    from omnimotion_engine.pipeline import Pipeline
    from omnimotion_training.evaluation.evaluator import Report
    from omnimotion_training.evaluation.metrics import TaskReport

_OTHER_REPEATS = 3
_Task = Annotated[
    Literal["text", "actions", "combinations", "control", "music", "speech"],
    Option(help="actions and combinations check geometry; the others score a condition on a data set."),
]


def evaluate(
    datasets: Annotated[list[str] | None, Option("--dataset", metavar="NAME", help="May be repeated.")] = None,
    model: Model = None,
    task: _Task = "text",
    split: Annotated[Literal["train", "val", "test"], Option(help="The clips, or the actions' wordings.")] = "test",
    extractors: Annotated[Path | None, Option(metavar="DIR", help="From train-extractors.")] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", min=1, max=1000, help="20 for text, 8 for actions and combinations, else 3.")
    ] = None,
    clips: Annotated[
        int | None, Option(metavar="N", min=2, help="For control: at most so many, evenly spread.")
    ] = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Score a model, beside real motion."""
    from omnimotion.generator import load_pipeline
    from omnimotion_backend.stores.datasets import Dataset

    chosen = [Dataset.existing(name) for name in dict.fromkeys(datasets or [])]
    if task in ("actions", "combinations"):
        _try_actions(load_pipeline(model, device), task, split, repeats, as_json)
        return
    if not chosen:
        raise OmniMotionError("name a data set to score on, as in --dataset cmu")
    from omnimotion_training.evaluation import audio_task, control_task, evaluator
    from omnimotion_training.evaluation.extractors import SHIPPED, Extractors

    repeats = repeats or (evaluator.REPEATS if task == "text" else _OTHER_REPEATS)
    feature_extractors = Extractors(extractors or SHIPPED)
    pipeline = load_pipeline(model, device)
    tasks: dict[str, Callable[..., Report | TaskReport]] = {
        "text": evaluator.evaluate,
        "control": partial(control_task.evaluate, most_clips=clips),
    }
    score = tasks.get(task) or partial(audio_task.evaluate, task)
    with display.Status() as status:
        report = score(
            pipeline, feature_extractors, chosen, split, repeats, lambda n: status.count("repeat", n, repeats)
        )
    _show_report(report, as_json)


def _try_actions(pipeline: "Pipeline", task: str, split: "Split", samples: int | None, as_json: bool) -> None:
    from omnimotion_training.evaluation import actions

    prompts = actions.single_prompts(split) if task == "actions" else actions.combined_prompts(split)
    samples = samples or actions.SAMPLES
    with display.Status() as status:
        trials = actions.try_prompts(
            pipeline, prompts, samples, lambda done: status.count("sample", done, samples * len(prompts))
        )
    passed = actions.pass_rate(trials)
    refused = sorted({trial.prompt.text for trial in trials if trial.refused})
    rates = {"actions": actions.by_action(trials), "families": actions.by_family(trials)}
    if as_json:
        print(json.dumps({"samples": len(trials), "passed": passed, "refused": refused, **rates}))
        return
    rates["families"][f"all {len(trials):,} samples"] = passed
    for heading, rows in zip(("action", "family"), rates.values(), strict=True):
        display.table([heading, "passed"], ([name, f"{rate:.0%}"] for name, rate in rows.items()))
        print()
    for text in refused:
        print(f"refused: {text}")


def _show_report(report: "Report | TaskReport", as_json: bool) -> None:
    from omnimotion_training.evaluation.metrics import TaskReport

    if as_json:
        print(report.model_dump_json())
        return
    print(f"{report.clips:,} {report.split} clips, {report.repeats} repeats, means with 95% intervals\n")
    figures = report.figures if isinstance(report, TaskReport) else report.text
    kinds = [kind for kind in ("real", "generated", "with_reference") if any(kind in row for row in figures.values())]
    display.table(["", *kinds], ([name, *(str(row.get(kind, "")) for kind in kinds)] for name, row in figures.items()))
    if not isinstance(report, TaskReport):
        print()
        kinds = ["real", "raw", "cleaned"]
        rows = (
            [name, *(f"{row[kind]:.2f}" if kind in row else "" for kind in kinds)]
            for name, row in report.physics.items()
        )
        display.table(["", *kinds], rows)
