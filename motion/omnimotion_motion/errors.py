"""The error that users are meant to read."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class OmniMotionError(Exception):
    """Bad input or a failed surrounding, described in one line that names the cause."""


class WriteError(OmniMotionError):
    """The disk is at fault, and not the input."""


class NotFoundError(OmniMotionError):
    pass


class OverLimitError(OmniMotionError):
    """More than a server takes, or takes just now."""


class ConflictError(OmniMotionError):
    """It disagrees with what is stored or served."""


class UnavailableError(OmniMotionError):
    """Something that is needed is down. The same thing may work later."""


class AbandonedError(OmniMotionError):
    """Nobody wants the work any more."""


def first_problem(error: ValidationError) -> str:
    """Describe a failed validation in one line: the field, then what is wrong with it."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message
