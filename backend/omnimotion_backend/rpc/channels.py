"""Call a service, and get its refusals as our own errors."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from omnimotion_backend.rpc import addresses, calls
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError, UnavailableError
from omnimotion_motion.settings import Settings

_RETRIES = {"maxAttempts": 4, "initialBackoff": "0.1s", "maxBackoff": "1s", "backoffMultiplier": 3}
# A server that stops cancels the calls that have reached it, but that it has not begun.
_RETRIED = {"retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"]}
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [{"name": [{}], "retryPolicy": _RETRIES | _RETRIED}],
}
_OPTIONS = {
    "grpc.service_config": json.dumps(_SERVICE_CONFIG),
    "grpc.keepalive_time_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    "grpc.use_local_subchannel_pool": 1,
}
_TRANSIENT = (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)


def kind_of(method: MethodDescriptor) -> str:
    """As gRPC's Python API names it, such as ``unary_stream``."""
    return "_".join("stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming))


def _channel(address: str, settings: Settings, most_bytes: int) -> grpc.Channel:
    """Beyond this machine it is encrypted unless the settings opt out, so a token never travels in the clear."""
    options = _OPTIONS | {"grpc.max_receive_message_length": most_bytes}
    local, target = addresses.is_loopback(address), f"dns:///{address.strip()}"
    options |= {"grpc.enable_http_proxy": 0} if local else {}
    if not settings.tls_ca and (local or settings.insecure):
        return grpc.insecure_channel(target, list(options.items()))
    roots = files.read_bytes(settings.tls_ca, 2**22) if settings.tls_ca else None
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), list(options.items()))


def _while_wanted(waiting: Any, served: calls.Call) -> Any:
    while not waiting.done():
        try:
            waiting.exception(0.1)
        except grpc.FutureTimeoutError:
            if not served.wanted:
                waiting.cancel()
                served.check()
    return waiting.result()


class Stub:
    """Has each of a service's methods. A call inherits the id, deadline and cancellation of the one being served."""

    def __init__(self, address: str, service: ServiceDescriptor, most_bytes: int = 2**22) -> None:
        settings = Settings()
        self.address, self._channel = address, _channel(address, settings, most_bytes)
        self._token = {"authorization": f"Bearer {settings.token.get_secret_value()}"} if settings.token else {}
        self._methods, self._first_clip = {}, threading.Lock()
        for method in service.methods:
            codecs = (
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
            )
            sender = getattr(self._channel, kind_of(method))(f"/{service.full_name}/{method.name}", *codecs)
            self._methods[method.name] = partial(self._call, method, sender)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self.__dict__.get("_methods", ()):
            raise AttributeError(name)
        return self._methods[name]

    def answers(self) -> bool:
        """Whether a connection can be made within a second."""
        connecting = grpc.channel_ready_future(self._channel)
        with suppress(grpc.FutureTimeoutError):
            connecting.result(1)
        return not connecting.cancel()

    def close(self) -> None:
        self._channel.close()

    def _call(
        self,
        method: MethodDescriptor,
        sender: Any,
        request: Any,
        metadata: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Any:
        served = calls.current()
        served.check()
        timeout = min((it for it in (timeout, served.seconds_left) if it is not None), default=None)
        sent = list({calls.REQUEST_ID: served.id, **self._token, **(metadata or {})}.items())
        if method.server_streaming:
            return self._replies(sender(request, timeout, sent))
        with self._translated():
            if not (served.context and method.name == "Sample"):
                return sender(request, timeout, sent)
            # A call that can be cancelled costs a thread. That pays only for a clip that waits behind another.
            if not self._first_clip.acquire(blocking=False):
                return _while_wanted(sender.future(request, timeout, sent), served)
            try:
                return sender(request, timeout, sent)
            finally:
                self._first_clip.release()

    def _replies(self, call: Any) -> Iterator[Any]:
        try:
            with self._translated():
                yield from call
        finally:
            call.cancel()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            code, details = error.code(), error.details() or ""
            if code == grpc.StatusCode.UNAVAILABLE or code in _TRANSIENT:
                raise UnavailableError(f"the server at {self.address} is not available: {details[:300]}") from error
            kind = next((kind for kind, its in calls.CODES.items() if its == code), None)
            raise (kind(details) if kind else OmniMotionError(f"the server at {self.address}: {details}")) from error
