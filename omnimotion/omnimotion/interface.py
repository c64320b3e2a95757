"""What a loaded model and a connection to a server both offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self

from omnimotion.asking import PathLike, Request, Text, make_request, make_stage_request
from omnimotion.motions import Motion
from omnimotion.staged import Staged
from omnimotion_characters.formats.stages import Staging
from omnimotion_engine.assets import Assets
from omnimotion_motion import motion as plain
from omnimotion_motion.errors import OmniMotionError
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest

OnProgress = Callable[[float, float], None]


class Steerable(Protocol):
    def advance(self, playhead: float) -> plain.Motion | None: ...

    def change(self, change: GenerateRequest, clear: Sequence[str]) -> float: ...

    def drive(self, x: float, z: float, facing: float | None) -> None: ...

    def close(self) -> None: ...


class Live:
    """A motion with no end, which changes as it plays."""

    def __init__(self, steered: Steerable, assets: Assets) -> None:
        self._steered = steered
        self._assets = assets

    def advance(self, playhead: float) -> Motion | None:
        """Say which second is being shown, and get the new frames up to 0.2 seconds past it, if there are any."""
        frames = self._steered.advance(playhead)
        return None if frames is None else Motion.adopt(frames)

    def change(
        self, text: Text = None, *, request: Request = None, clear: Sequence[str] = (), **arguments: Any
    ) -> float:
        """Change the prompt, ``music``, ``speech`` or ``reference``, or in a request, the path or the targets.

        What is left out stays in force, until ``clear`` names it. A change that is refused leaves the motion as it was.

        Returns:
            The second from which the change holds: that of the first frame that was not yet given, or up to 0.2
            seconds later if the last change was more recent than that.
        """
        names = [clear] if isinstance(clear, str) else clear
        return self._steered.change(make_request(self._assets, text, request, **arguments), names)

    def drive(self, velocity: Sequence[float] = (0, 0), facing: float | None = None) -> None:
        """Follow a stick, in place of any path or targets. It is safe to call in every frame.

        The prompt is laid on top, as in ``change("crouched")``. A path, a target or ``clear="drive"`` ends it.

        Args:
            velocity: x and z, in metres a second in the world.
            facing: A heading in degrees. With none, the body faces the way it goes.
        """
        try:
            x, z = map(float, velocity)
            heading = None if facing is None else float(facing)
        except (TypeError, ValueError) as error:
            raise OmniMotionError("drive: velocity must be two numbers, x and z, and facing one or None") from error
        self._steered.drive(x, z, heading)

    def close(self) -> None:
        self._steered.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class MotionMaker(ABC):
    @abstractmethod
    def _whole(self, request: GenerateRequest, assets: Assets, on_progress: OnProgress) -> plain.Motion: ...

    @abstractmethod
    def _pieces(self, request: GenerateRequest, assets: Assets) -> Iterator[plain.Motion]: ...

    @abstractmethod
    def _steered(self, request: GenerateRequest, assets: Assets) -> Steerable: ...

    @abstractmethod
    def _staged(self, request: StageRequest, assets: Assets, on_progress: OnProgress) -> Staging: ...

    def generate(
        self,
        text: Text = None,
        *,
        seconds: float | None = None,
        seed: int | None = None,
        request: Request = None,
        music: PathLike | None = None,
        speech: PathLike | None = None,
        reference: PathLike | Motion | None = None,
        edit: PathLike | Motion | None = None,
        between: tuple[float, float] | None = None,
        loop: bool | None = None,
        speed: float | None = None,
        direction: float | None = None,
        cycle: bool | None = None,
        rest: PathLike | Motion | None = None,
        turn: float | None = None,
        fps: float | None = None,
        in_place: bool | None = None,
        raw: bool | None = None,
        on_progress: OnProgress = lambda made, seconds: None,
    ) -> Motion:
        """Make a motion. The other arguments override the fields of ``request``.

        Args:
            text: What the body does, or a list of prompts to play one after another.
            seconds: The length of the whole motion; by default the audio's, or 5 for each prompt.
            seed: With none, one is drawn, and the motion's ``seed`` tells which.
            request: A request as a dictionary, or the path of one in a JSON file. Paths, targets and kept spans go
                here, and a dictionary may hold a ``Motion`` wherever it could name a motion's file.
            music: An audio file to dance to.
            speech: An audio file to speak.
            reference: A motion whose style to take.
            edit: A motion to give back with one span made anew.
            between: That span's start and end, in seconds.
            loop: Make the last frame lead into the first.
            speed: Travel straight and evenly, at so many metres a second.
            direction: Travel so many degrees to the left of the way that the body faces.
            cycle: Make exactly one stride, as a loop that begins on the left foot.
            rest: Start and end in a pose: ``"idle"``, or a motion's first frame. The model finds the length.
            turn: End turned so many degrees to the left, at rest.
            fps: Frames a second; by default 30.
            in_place: Take out the travel.
            raw: Skip the smoothing and the planting of feet.
            on_progress: Is told after each clip how many seconds are made, and of how many. It may raise, to cancel.

        Raises:
            OmniMotionError: for bad input, with one line that names the cause.
        """
        conditions: dict[str, Any] = {"music": music, "speech": speech, "reference": reference, "edit": edit}
        output: dict[str, Any] = {"loop": loop, "fps": fps, "in_place": in_place, "raw": raw}
        output |= {"speed": speed, "direction": direction, "cycle": cycle, "rest": rest, "turn": turn}
        assets = Assets()
        asked = make_request(assets, text, request, seconds=seconds, seed=seed, between=between, **conditions, **output)
        return Motion.adopt(self._whole(asked, assets, on_progress), assets.edit(asked))

    def stage(
        self,
        request: Request,
        *,
        seconds: float | None = None,
        seed: int | None = None,
        fps: float | None = None,
        on_progress: OnProgress = lambda made, seconds: None,
    ) -> Staged:
        """Make several characters' motions in one scene. The other arguments override the fields of ``request``.

        Args:
            request: A stage's request as a dictionary, or the path of one in a JSON file.
            on_progress: Is told how many seconds are made, of all the cast together, and of how many.

        Returns:
            Each character's motion by name. Its ``save`` writes them all as one file.
        """
        assets = Assets()
        asked = make_stage_request(assets, request, seconds=seconds, seed=seed, fps=fps)
        return Staged(self._staged(asked, assets, on_progress))

    def stream(self, text: Text = None, *, request: Request = None, **arguments: Any) -> Iterator[Motion]:
        """The motion that ``generate`` makes of the same arguments, in pieces of up to about 5 seconds.

        Pieces are made as they are asked for, so memory does not grow with the length.
        """
        assets = Assets()
        asked = make_request(assets, text, request, **arguments)
        return (Motion.adopt(piece) for piece in self._pieces(asked, assets))

    def steer(self, text: Text = None, *, request: Request = None, **arguments: Any) -> Live:
        """Begin a motion with no end, from ``generate``'s arguments. Use it in a ``with`` block."""
        assets = Assets()
        asked = make_request(assets, text, request, **arguments)
        return Live(self._steered(asked, assets), assets)
