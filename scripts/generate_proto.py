"""Generate ``omnimotion_proto`` from the ``.proto`` files. Run it after changing one."""

import re
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from grpc_tools import protoc

PROTO = Path(__file__).parents[1] / "proto"


def generated() -> dict[str, bytes]:
    """Each generated file's name and content."""
    definitions = PROTO / "definitions"
    with tempfile.TemporaryDirectory() as folder:
        sources = [str(path) for path in sorted(definitions.rglob("*.proto"))]
        outputs = [f"--{kind}_out={folder}" for kind in ("python", "pyi", "grpc_python", "mypy_grpc")]
        # mypy-protobuf's plug-in gives the stubs their types.
        plug_in = shutil.which("protoc-gen-mypy_grpc", path=sysconfig.get_path("scripts"))
        if protoc.main(["protoc", f"-I{definitions}", f"--plugin=protoc-gen-mypy_grpc={plug_in}", *outputs, *sources]):
            sys.exit("protoc failed")
        # The wire package is omnimotion.v1, but the Python package of that name is the one that users import.
        contents = {path.name: path.read_bytes() for path in Path(folder).rglob("*_pb2*.py*")}
        return {
            name: re.sub(rb"(from |\')omnimotion\.v1(?= import|\.\w+_pb2)", rb"\1omnimotion_proto.v1", content)
            for name, content in contents.items()
            if "_grpc" not in name or b"Stub" in content
        }


if __name__ == "__main__":
    for name, content in generated().items():
        (PROTO / "omnimotion_proto" / "v1" / name).write_bytes(content)
