"""``train-lips``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from omnimotion.cli.display import Status
from omnimotion_motion import files


def train_lips(
    folder: Annotated[Path, Argument(help="Takes from Live Link Face: each NAME.csv with its NAME.mov or NAME.wav.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .npz file to write.")],
    steps: Annotated[int | None, Option(metavar="N", min=1, help="600 by default, or 12,000 with --fresh.")] = None,
    music: Annotated[Path | None, Option(metavar="DIR", help="Tracks to play behind the voice as it learns.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Begin with random weights, not with the lips that ship.")] = False,
) -> None:
    """Teach the lips to move as those of your own recordings do."""
    from omnimotion_motion.face.lips import Lips
    from omnimotion_training.lips import recordings

    files.check_writable(output)
    takes = recordings.read_all(folder)
    from omnimotion_training.lips import trainer

    total = steps or (trainer.FRESH_STEPS if fresh else trainer.TUNING_STEPS)
    with Status() as status:

        def show(step: int, loss: float) -> None:
            status.count("step", step, total, f", loss {loss:.3f}")

        trainer.train(takes, None if fresh else Lips.load(), total, music, show).save(output)
    print(f"{output}: trained; use it by setting OMNIMOTION_LIPS={output}")
