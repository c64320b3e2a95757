"""Download a job's results without losing a file that is there."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from omnimotion.client import Client
from omnimotion_backend.stores import objects, tags
from omnimotion_motion import files
from omnimotion_motion.errors import ConflictError, NotFoundError
from omnimotion_proto.v1.gateway_pb2 import DownloadRequest
from omnimotion_proto.v1.jobs_pb2 import Item


def _chunks(client: Client, asset: str) -> Iterator[bytes]:
    return (reply.chunk for reply in client.service.Download(DownloadRequest(asset=asset)))


def check_destination(client: Client, path: Path) -> None:
    """A job's inputs were read by an earlier command. They are known here as the files that the server was sent."""
    if path.is_file():
        try:
            next(_chunks(client, tags.upload_id(path.name, tags.chunks_of(path))), None)
        except NotFoundError:
            pass
        else:
            files.protect(path)
    files.check_writable(path)


def download(
    client: Client, items: Sequence[Item], folder: Path, overwrite: bool, on_progress: Callable[[int, int], None]
) -> list[Path]:
    """Every name is checked before anything is written. A file that already is the result is left as it is."""
    assets = {folder / objects.checked_path(item.name, "a result's name"): item.asset for item in items}
    existing = [path for path in assets if path.exists()]
    current = {
        path
        for path in existing
        if path.is_file() and objects.tag_of(path) == tags.tag_of_content(_chunks(client, assets[path]))
    }
    in_the_way = [path for path in existing if path not in current]
    for path in in_the_way:
        check_destination(client, path)
    if in_the_way and not overwrite:
        others = f" and {len(in_the_way) - 1:,} more" if len(in_the_way) > 1 else ""
        raise ConflictError(
            f"fetching would replace {in_the_way[0]}{others} with other content; "
            "choose another folder, or pass --overwrite"
        )
    files.make_folder(folder)
    for number, (path, asset) in enumerate(assets.items(), 1):
        if path not in current:
            client.download(asset, path)
        on_progress(number, len(assets))
    return list(assets)
