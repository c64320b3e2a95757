"""What a service or a worker shows to those who watch it: metrics, and its health. Neither needs a token."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import prometheus_client as prometheus
from grpc_health.v1 import health, health_pb2_grpc

from omnimotion_backend.rpc import addresses
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.settings import Settings

CALLS = prometheus.Counter("omnimotion_calls", "Calls that have ended.", ["method", "code"])
OPEN_CALLS = prometheus.Gauge("omnimotion_open_calls", "Calls that are being served.", ["method"])
CALL_SECONDS = prometheus.Histogram("omnimotion_call_seconds", "How long calls took.", ["method"])
WAITING_ITEMS = prometheus.Gauge("omnimotion_waiting_items", "Items of jobs that no worker has yet.", ["kind"])
ITEMS = prometheus.Counter("omnimotion_items", "Attempts at items that have ended.", ["kind", "outcome"])


class Monitoring:
    """The health of ``""`` says that the process lives, and that of ``ready``, that it can do its work."""

    def __init__(self) -> None:
        self.health = health.HealthServicer()
        self._probed: grpc.Server | None = None
        self.set_ready(False)

    def set_ready(self, ready: bool) -> None:
        self.health.set("ready", "SERVING" if ready else "NOT_SERVING")

    def start(self) -> dict[str, str]:
        """Listen where the settings say, and tell the addresses."""
        settings = Settings()
        host, port = addresses.split(settings.metrics_listen)
        try:
            listening = {"metrics": f"{host}:{prometheus.start_http_server(port, host.strip('[]'))[0].server_port}"}
        except OSError as error:
            cause = f"cannot listen on {host}:{port}: {error.strerror}"
            raise OmniMotionError(f"OMNIMOTION_METRICS_LISTEN: {cause}") from error
        if settings.health_listen:
            # Kubernetes' probes speak no TLS. With threads of its own, it also answers while the service is full.
            self._probed = probed = grpc.server(ThreadPoolExecutor(4), options=[("grpc.so_reuseport", 0)])
            health_pb2_grpc.add_HealthServicer_to_server(self.health, probed)
            host, port = addresses.split(settings.health_listen)
            try:
                listening["health"] = f"{host}:{probed.add_insecure_port(f'{host}:{port}')}"
            except RuntimeError as error:
                raise OmniMotionError(f"OMNIMOTION_HEALTH_LISTEN: cannot listen on {host}:{port}") from error
            probed.start()
        return listening
