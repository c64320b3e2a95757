"""Generate ``omnimotion_proto`` from the ``.proto`` files. Run it after changing one."""

import re
import sys
import tempfile
from pathlib import Path

from grpc_tools import protoc

PROTO = Path(__file__).parents[1] / "proto"


def generated() -> dict[str, bytes]:
    """Each generated file's name and content."""
    definitions = PROTO / "definitions"
    with tempfile.TemporaryDirectory() as folder:
        sources = [str(path) for path in sorted(definitions.rglob("*.proto"))]
        if protoc.main(["protoc", f"-I{definitions}", f"--python_out={folder}", f"--pyi_out={folder}", *sources]):
            sys.exit("protoc failed")
        # The wire package is omnimotion.v1, but the Python package of that name is the one that users import.
        return {
            path.name: re.sub(
                rb"(from |\')omnimotion\.v1(?= import|\.\w+_pb2)", rb"\1omnimotion_proto.v1", path.read_bytes()
            )
            for path in Path(folder).rglob("*_pb2.py*")
        }


if __name__ == "__main__":
    for name, content in generated().items():
        (PROTO / "omnimotion_proto" / "v1" / name).write_bytes(content)
