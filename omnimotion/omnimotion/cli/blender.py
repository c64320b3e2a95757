"""``blender-addon``."""

import json
import shutil
import sysconfig
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Option

from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

_SOURCES = Path(__file__).parents[1] / "blender_addon"
_MODULE = "omnimotion_blender"
"""Not ``omnimotion``, which a Python that has both this package and ``bpy`` would confuse with it."""


def blender_addon(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .zip file.")] = Path(f"{_MODULE}.zip"),
) -> None:
    """Write the Blender add-on, as a zip to install from Blender's preferences."""
    import zipfile
    from importlib.metadata import version

    if output.suffix.lower() != ".zip":
        raise OmniMotionError(f"cannot write {output}: Blender installs add-ons from files that end in .zip")
    manifest = Template((_SOURCES / "blender_manifest.toml").read_text("utf-8"))
    # Blender is seldom started with this environment's programs on its path.
    program = shutil.which("omnimotion", path=sysconfig.get_path("scripts")) or shutil.which("omnimotion")
    contents = {path.name: path.read_text("utf-8") for path in sorted(_SOURCES.glob("*.py"))}
    contents["blender_manifest.toml"] = manifest.substitute(version=version("omnimotion"))
    contents["installation.json"] = json.dumps({"program": program or "omnimotion"})
    with files.replacing(output) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in contents.items():
            archive.writestr(f"{_MODULE}/{name}", text)
    print(f"{output}: install it in Blender, under Edit > Preferences > Add-ons")
