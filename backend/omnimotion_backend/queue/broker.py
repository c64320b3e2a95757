"""Celery on Redis. A message only wakes a worker, so losing one, or getting it twice, does no harm."""

import ssl
from typing import Any

from celery import Celery, signals
from kombu.exceptions import OperationalError

from omnimotion_backend.queue.worker import Worker
from omnimotion_backend.rpc import monitoring
from omnimotion_backend.rpc.calls import log
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.settings import Settings

_TASK = "omnimotion.wake"
_MOST_MESSAGES = 16
"""In a queue at once. A woken worker drains all that waits, so more would add nothing."""
_MESSAGE_SECONDS = 5
"""A message may expire, since the next sweep sends another."""


def _app() -> Celery:
    if not (url := Settings().broker_url):
        raise OmniMotionError("a worker needs OMNIMOTION_BROKER_URL, such as redis://127.0.0.1:6379")
    app = Celery("omnimotion", broker=url.get_secret_value(), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "visibility_timeout": round(Settings().lease_seconds),
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "max_retries": 0,
        },
    )
    if url.get_secret_value().lower().startswith("rediss:"):
        # Left to itself, Kombu encrypts but accepts any certificate.
        authority = Settings().tls_ca
        app.conf.broker_use_ssl = {
            "ssl_cert_reqs": ssl.CERT_REQUIRED,
            "ssl_check_hostname": True,
            "ssl_ca_certs": authority and str(authority),
        }
    return app


class Notifier:
    """Tells workers, through the broker, that items wait."""

    def __init__(self) -> None:
        self._app = _app()

    def notify(self, kind: str, waiting: int) -> None:
        """Wake workers for what waits, unless their queue still holds messages."""
        try:
            with self._app.pool.acquire(block=True) as connection:
                unread = connection.default_channel.queue_declare(kind).message_count
                for _ in range(min(waiting, _MOST_MESSAGES) - unread):
                    self._app.send_task(_TASK, [kind], queue=kind, expires=_MESSAGE_SECONDS, connection=connection)
        except (OperationalError, *self._app.connection().connection_errors) as error:
            log.warning("the broker is not available: %s", error)


def listen(worker: Worker) -> None:
    """Work until a signal comes. The pool is of threads, so nothing is ever forked."""
    app = _app()

    @app.task(name=_TASK)
    def wake(kind: str) -> None:
        if kind in worker.runners:
            worker.drain(kind)

    watched = monitoring.Monitoring()
    facts = {"queues": [*worker.runners], **watched.start()}
    worker.on_end = lambda kind, outcome: monitoring.ITEMS.labels(kind, outcome).inc()

    def ready(**_: Any) -> None:
        watched.set_ready(True)
        log.info("ready", extra={"fields": facts})

    def stop(**_: Any) -> None:
        worker.stopping.set()

    signals.worker_ready.connect(ready)
    signals.worker_shutting_down.connect(stop)
    signals.setup_logging.connect(lambda **_: None, weak=False)
    flags = ["--pool=threads", f"--concurrency={worker.slots}", f"--queues={','.join(worker.runners)}"]
    app.worker_main(["--quiet", "worker", *flags, "--without-gossip", "--without-mingle", "--without-heartbeat"])
