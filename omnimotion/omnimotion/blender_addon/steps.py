"""Long work is a generator, which Blender's event loop advances between redraws.

The user may undo or delete anything at a ``yield``, so no step keeps a reference into Blender's data across one.
"""

from collections.abc import Generator
from typing import TypeVar

_Result = TypeVar("_Result")
Steps = Generator[str, None, _Result]
"""It yields a few words on what it is doing, and returns its result."""


class AddonError(Exception):
    """Its message names the cause, and is shown to the user."""
