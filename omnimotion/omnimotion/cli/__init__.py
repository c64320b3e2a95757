"""The command line. Commands import what they need when they run, so that help and refusals come at once."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from omnimotion.cli import (
    actions,
    blender,
    datasets,
    evaluation,
    inspection,
    jobs,
    lips,
    motions,
    movesets,
    published,
    serving,
    stages,
    stores,
    studio,
    training,
)
from omnimotion_motion import extras, files
from omnimotion_motion.errors import OmniMotionError

_UNGUARDED = ("serve", "worker", "up", "studio", "train")
"""Servers write no file of the user's, and a training run rewrites the checkpoint that it resumes from."""
_SHORTEST_BLAS_SPIN = "4"
"""As a power of two, in cycles."""
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(motions.generate)
app.command()(actions.actions)
app.command()(movesets.moveset)
app.command()(stages.stage)
app.command()(motions.convert)
app.command()(motions.pack)
app.command()(inspection.inspect)
app.command()(studio.studio)
app.command()(blender.blender_addon)
app.add_typer(datasets.app, name="dataset")
app.command()(training.train)
app.command()(lips.train_lips)
app.command()(evaluation.evaluate)
app.command()(training.train_extractors)
app.command()(serving.serve)
app.command()(serving.worker)
app.command()(serving.up)
app.command()(stores.migrate)
app.command()(stores.backup)
app.command()(stores.restore)
app.add_typer(jobs.app, name="jobs")
published.app.command()(training.distil)
app.add_typer(published.app, name="model")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Whole-body human animation from text, music, speech, a reference clip and targets."""
    if version:
        from importlib.metadata import version as installed

        print(installed("omnimotion"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
    elif context.invoked_subcommand not in _UNGUARDED:
        context.with_resource(files.protecting_inputs())


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        return app(arguments, prog_name="omnimotion", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except OmniMotionError as error:
        message, status = str(error), 1
    except ModuleNotFoundError as error:
        if (module := (error.name or "").partition(".")[0]) not in extras.EXTRA_OF:
            raise
        message, status = str(extras.missing(module)), 1
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    print("error:", *message.splitlines(), file=sys.stderr)
    return status


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name may not fit the console's encoding.
    # OpenBLAS's threads would spin for a tenth of a second after each product, on the cores that the model needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _SHORTEST_BLAS_SPIN)
    # Imports make many objects that never die, and looking through them is a large part of a short command.
    if sys.argv[1:2] in (["generate"], ["stage"]):
        gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
