"""``serve``, ``worker`` and ``up``."""

import os
from typing import Annotated, Literal

from typer import Argument, Option

from omnimotion.cli.options import Device, Model
from omnimotion_motion.errors import OmniMotionError

_Part = Literal["gateway", "text-encoder", "audio-encoder", "motion-encoder", "denoiser"]
_Listen = Annotated[str | None, Option(metavar="HOST:PORT", help="By default 127.0.0.1, and the part's own port.")]


def serve(
    part: Annotated[_Part | None, Argument(help="By default all of them, in one process.")] = None,
    listen: _Listen = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Serve motion over gRPC."""
    from omnimotion_backend.rpc import addresses, calls, server

    server.check_exposure(listen := listen or addresses.DEFAULTS[part or "gateway"])
    if part == "gateway" and (model or device):
        raise OmniMotionError("a gateway serves its denoiser's model, so it takes no --model or --device")
    if "OMP_WAIT_POLICY" not in os.environ:
        # By default torch's threads spin ten times as long after a clip, on the core that has to send it.
        os.environ.setdefault("GOMP_SPINCOUNT", "30000")
    from omnimotion import assembly

    calls.log_as_json()
    if part in (None, "gateway"):
        assembly.run_gateway(listen, None if part else assembly.Embedded(model, device))
    else:
        assembly.inner_server(part, listen, model, device).run()


def worker(
    queues: Annotated[
        list[str] | None, Option("--queue", metavar="Q", help="generation, import or captioning; by default all.")
    ] = None,
    concurrency: Annotated[int, Option(metavar="N", min=1, max=256, help="Items to run at once.")] = 4,
    model: Model = None,
    device: Device = None,
) -> None:
    """Run jobs."""
    from omnimotion import assembly
    from omnimotion_backend.queue import broker
    from omnimotion_backend.rpc import calls
    from omnimotion_backend.stores.catalogue import Catalogue
    from omnimotion_backend.stores.ledger import KINDS

    if unknown := {*(queues or ())} - {*KINDS}:
        raise OmniMotionError(f"--queue: there is no {min(unknown)!r}; there are {', '.join(KINDS)}")
    calls.log_as_json()
    broker.listen(assembly.make_worker(Catalogue(), assembly.for_jobs(model, device), queues or KINDS, concurrency))


def up(listen: _Listen = None, model: Model = None, device: Device = None) -> None:
    """Start the whole distributed system on this machine, with the Redis, MinIO and PostgreSQL on PATH."""
    from omnimotion.cluster import Cluster
    from omnimotion_backend.rpc import addresses, server

    server.check_exposure(listen := listen or addresses.DEFAULTS["gateway"])
    cluster = Cluster(listen, model, device)
    cluster.run(lambda: print(f"ready at {cluster.address}; logs and settings.sh are in {cluster.folder}", flush=True))
