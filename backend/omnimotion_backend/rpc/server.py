"""Serve a service, with a token, TLS, health checks, reflection, metrics, logs and a graceful stop."""

import errno
import hmac
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from omnimotion_backend.rpc import addresses, calls, monitoring
from omnimotion_backend.rpc.calls import log
from omnimotion_motion import files
from omnimotion_motion.errors import ConflictError, OmniMotionError
from omnimotion_motion.settings import Settings

_SPARE_CALLS = 192
_OPTIONS = {
    "grpc.so_reuseport": 0,
    "grpc.keepalive_time_ms": 60_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.max_ping_strikes": 0,
    # A client looks for new replicas only when it has to connect again. Calls under way go on, however long they take.
    "grpc.max_connection_age_ms": 20_000,
}


def _kind_of(method: MethodDescriptor) -> str:
    """As gRPC's Python API names it, such as ``unary_stream``."""
    return "_".join("stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming))


def check_exposure(address: str) -> None:
    """Refuse, before a model is loaded, to serve other machines unguarded."""
    settings = Settings()
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise OmniMotionError("OMNIMOTION_TLS_CERT and OMNIMOTION_TLS_KEY go together")
    if not (addresses.is_loopback(address) or settings.insecure or (settings.token and settings.tls_cert)):
        raise OmniMotionError(
            f"listening on {address} needs OMNIMOTION_TOKEN, OMNIMOTION_TLS_CERT and OMNIMOTION_TLS_KEY, "
            "or on a network that you trust, OMNIMOTION_INSECURE=1"
        )


class Server:
    """``servicer`` has a method for each of the service's, which takes the request alone.

    With a ``checkpoint``, it refuses a call that is meant for another.
    """

    def __init__(
        self, service: ServiceDescriptor, servicer: object, address: str, most_bytes: int, checkpoint: str | None = None
    ) -> None:
        check_exposure(address)
        self._settings = settings = Settings()
        self._checkpoint = checkpoint
        self._name = service.full_name
        threads = settings.max_streams + _SPARE_CALLS
        options = _OPTIONS | {"grpc.max_receive_message_length": most_bytes}
        self._server = grpc.server(ThreadPoolExecutor(threads), None, None, list(options.items()), threads)
        handlers = {method.name: self._handler(method, getattr(servicer, method.name)) for method in service.methods}
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
        self._monitoring = monitoring.Monitoring()
        health_pb2_grpc.add_HealthServicer_to_server(self._monitoring.health, self._server)
        reflection.enable_server_reflection([service.full_name, health.SERVICE_NAME], self._server)
        self.address = f"{addresses.split(address)[0]}:{self._bind(address.strip())}"

    def _bind(self, address: str) -> int:
        key = self._settings.tls_key
        certificate = self._settings.tls_cert
        try:
            if not (key and certificate):
                return self._server.add_insecure_port(address)
            pair = (files.read_bytes(key, 2**20), files.read_bytes(certificate, 2**20))
            return self._server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        except RuntimeError as error:
            causes = "the port is taken, or the address is not this machine's" + ", or the TLS files are wrong" * bool(
                key
            )
            raise OmniMotionError(f"cannot listen on {address}: {causes}") from error

    def start(self) -> None:
        self._server.start()
        self._monitoring.health.set(self._name, "SERVING")

    def stop(self) -> None:
        """Give the calls under way time to end."""
        self._monitoring.set_ready(False)
        self._monitoring.health.set(self._name, "NOT_SERVING")
        self._server.stop(self._settings.grace_seconds).wait()

    def run(self, can_serve: Callable[[], bool] = lambda: True) -> None:
        """Serve until a signal comes, then give the calls under way time to end.

        It is ready from when it first ``can_serve``. After that, its callers are better off with a clear refusal.
        """
        stopping = threading.Event()
        watched = self._monitoring
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        listening = {"service": self._name, "address": self.address, **watched.start()}
        self.start()
        log.info("listening", extra={"fields": listening})
        while not (can_serve() or stopping.wait(1)):
            pass
        watched.set_ready(True)
        while not stopping.wait(1):
            pass
        log.info("stopping")
        self.stop()

    def _handler(self, method: MethodDescriptor, work: Callable[[Any], Any]) -> Any:
        kind = GetMessageClass(method.input_type)

        def parsed(content: Any) -> Any:
            # Here and not in gRPC's own thread, so that nothing is parsed for a caller without the token.
            return map(kind.FromString, content) if method.client_streaming else kind.FromString(content)

        def one(content: Any, context: grpc.ServicerContext) -> Any:
            with self._attending(method.name, context):
                return work(parsed(content))

        def many(content: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._attending(method.name, context):
                yield from work(parsed(content))

        make = getattr(grpc, f"{_kind_of(method)}_rpc_method_handler")
        return make(
            many if method.server_streaming else one, None, GetMessageClass(method.output_type).SerializeToString
        )

    @contextmanager
    def _attending(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        metadata = {key: str(value) for key, value in context.invocation_metadata()}
        given = metadata.get(calls.REQUEST_ID, "")
        began = time.monotonic()
        call = calls.Call(given, context) if re.fullmatch(r"[\w.-]{1,64}", given) else calls.Call(context=context)
        code = grpc.StatusCode.CANCELLED
        message = ""
        with calls.serving(call), monitoring.OPEN_CALLS.labels(method).track_inprogress():
            try:
                context.set_trailing_metadata(((calls.REQUEST_ID, call.id),))
                self._admit(method, metadata)
                yield
                code = grpc.StatusCode.OK
            except _UnknownCallerError as error:
                code = grpc.StatusCode.UNAUTHENTICATED
                message = str(error)
            except OmniMotionError as error:
                code = next(status for kind, status in calls.CODES.items() if isinstance(error, kind))
                message = str(error)
            except OSError as error:
                log.exception("the call failed")
                full = error.errno in (errno.ENOSPC, errno.EDQUOT)
                code = grpc.StatusCode.RESOURCE_EXHAUSTED if full else grpc.StatusCode.INTERNAL
                message = f"the server cannot use its disk: {error.strerror}"
            except DecodeError:
                code = grpc.StatusCode.INVALID_ARGUMENT
                message = "the request is not a message of its method's type"
            except grpc.RpcError:
                message = "the call was cancelled"
            except Exception:
                log.exception("the call failed")
                code = grpc.StatusCode.INTERNAL
                message = f"an internal error; its log has the request id {call.id}"
            finally:
                record = partial(_record, call, method, code, message, time.monotonic() - began)
                # Once the reply has gone, so that the caller does not wait for it.
                if not context.add_callback(record):
                    record()
        if code != grpc.StatusCode.OK:
            context.abort(code, message[:1000])

    def _admit(self, method: str, metadata: dict[str, str]) -> None:
        if token := self._settings.token:
            given = metadata.get("authorization", "")
            wanted = f"Bearer {token.get_secret_value()}"
            if not hmac.compare_digest(given.encode(errors="replace"), wanted.encode()):
                raise _UnknownCallerError(f"the token is {'wrong' if given else 'missing'}; set OMNIMOTION_TOKEN")
        if (
            self._checkpoint
            and method != "GetCheckpoint"
            and (meant := metadata.get(calls.CHECKPOINT)) != self._checkpoint
        ):
            raise ConflictError(f"{self._name} holds the checkpoint {self._checkpoint}, and the call is for {meant}")


def _record(call: calls.Call, method: str, code: grpc.StatusCode, message: str, seconds: float) -> None:
    monitoring.CALLS.labels(method, code.name).inc()
    monitoring.CALL_SECONDS.labels(method).observe(seconds)
    fields = {"method": method, "code": code.name, "seconds": round(seconds, 4), "detail": message}
    with calls.serving(call):
        log.info("call", extra={"fields": fields})


class _UnknownCallerError(Exception):
    pass
