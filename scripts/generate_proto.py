"""Generate ``omnimotion_proto`` from the ``.proto`` files. Run it after changing one."""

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
            path.name: path.read_bytes().replace(
                b"omnimotion.v1." + path.stem.encode(), b"omnimotion_proto.v1." + path.stem.encode()
            )
            for path in Path(folder).rglob("*_pb2.py*")
        }


if __name__ == "__main__":
    for name, content in generated().items():
        (PROTO / "omnimotion_proto" / "v1" / name).write_bytes(content)
