"""``HOST:PORT``."""

import ipaddress
import re

from omnimotion_motion.errors import OmniMotionError

DEFAULTS = {
    part: f"127.0.0.1:{port}"
    for port, part in enumerate(("gateway", "text-encoder", "audio-encoder", "motion-encoder", "denoiser"), 50051)
}


def split(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9._-]+):([0-9]{1,5})", address.strip())
    if not match or int(match[2]) > 65535:
        raise OmniMotionError(f"{address!r} is not an address; give HOST:PORT, such as {DEFAULTS['gateway']}")
    return match[1], int(match[2])


def is_loopback(address: str) -> bool:
    host = split(address)[0]
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
