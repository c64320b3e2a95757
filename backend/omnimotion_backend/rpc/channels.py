"""Call a service, and get its refusals as our own errors."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self

import grpc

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
_Metadata = Sequence[tuple[str, str]]
_TRANSIENT = (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)


def _channel(address: str, settings: Settings, most_bytes: int) -> grpc.Channel:
    """Beyond this machine it is encrypted unless the settings opt out, so a token never travels in the clear."""
    options = _OPTIONS | {"grpc.max_receive_message_length": most_bytes}
    local = addresses.is_loopback(address)
    target = f"dns:///{address.strip()}"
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


class Connection(grpc.Channel):
    """A channel for the generated stubs. A call inherits the id, deadline and cancellation of the one being served.

    If its server ``queues`` calls, one that waits behind another is withdrawn when its caller gives up.
    """

    def __init__(self, address: str, most_bytes: int = 2**22, queues: bool = False) -> None:
        settings = Settings()
        self.address = address
        self._channel = _channel(address, settings, most_bytes)
        self._token = {"authorization": f"Bearer {settings.token.get_secret_value()}"} if settings.token else {}
        self._queues = queues
        self._first_in_queue = threading.Lock()

    def unary_unary(self, *method: Any, **codecs: Any) -> Any:
        return partial(self._reply, self._channel.unary_unary(*method, **codecs))

    def stream_unary(self, *method: Any, **codecs: Any) -> Any:
        return partial(self._reply, self._channel.stream_unary(*method, **codecs))

    def unary_stream(self, *method: Any, **codecs: Any) -> Any:
        return partial(self._stream, self._channel.unary_stream(*method, **codecs))

    def stream_stream(self, *method: Any, **codecs: Any) -> Any:
        return partial(self._stream, self._channel.stream_stream(*method, **codecs))

    def subscribe(self, callback: Callable[[grpc.ChannelConnectivity], None], try_to_connect: bool = False) -> None:
        self._channel.subscribe(callback, try_to_connect)

    def unsubscribe(self, callback: Callable[[grpc.ChannelConnectivity], None]) -> None:
        self._channel.unsubscribe(callback)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def answers(self) -> bool:
        """Whether a connection can be made within a second."""
        connecting = grpc.channel_ready_future(self._channel)
        with suppress(grpc.FutureTimeoutError):
            connecting.result(1)
        return not connecting.cancel()

    def close(self) -> None:
        self._channel.close()

    def _inherited(self, timeout: float | None, metadata: _Metadata) -> tuple[float | None, _Metadata]:
        served = calls.current()
        served.check()
        timeout = min((seconds for seconds in (timeout, served.seconds_left) if seconds is not None), default=None)
        return timeout, [(calls.REQUEST_ID, served.id), *self._token.items(), *metadata]

    def _reply(self, send: Any, request: Any, timeout: float | None = None, metadata: _Metadata = ()) -> Any:
        served = calls.current()
        arguments = (request, *self._inherited(timeout, metadata))
        with self._translated():
            if not (served.context and self._queues):
                return send(*arguments)
            # A call that can be cancelled costs a thread. That pays only for one that waits behind another.
            if not self._first_in_queue.acquire(blocking=False):
                return _while_wanted(send.future(*arguments), served)
            try:
                return send(*arguments)
            finally:
                self._first_in_queue.release()

    def _stream(self, send: Any, request: Any, timeout: float | None = None, metadata: _Metadata = ()) -> Iterator[Any]:
        return self._replies(send(request, *self._inherited(timeout, metadata)))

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
            code = error.code()
            details = error.details() or ""
            if code == grpc.StatusCode.UNAVAILABLE or code in _TRANSIENT:
                raise UnavailableError(f"the server at {self.address} is not available: {details[:300]}") from error
            kind = next((kind for kind, status in calls.CODES.items() if status == code), None)
            raise (kind(details) if kind else OmniMotionError(f"the server at {self.address}: {details}")) from error
