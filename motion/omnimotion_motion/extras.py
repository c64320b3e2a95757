"""The libraries that a plain install leaves out, and what to tell a user who needs one."""

from importlib.util import find_spec

from omnimotion_motion.errors import OmniMotionError

_MODULES = {
    "server": ("celery", "grpc_health", "grpc_reflection", "kombu", "minio", "openai", "prometheus_client", "psycopg"),
    "train": ("librosa", "onnx", "tensorboard", "torch"),
    "t5": ("transformers",),
}
EXTRA_OF = {module: extra for extra, modules in _MODULES.items() for module in modules}


def missing(module: str, needed_by: str = "this") -> OmniMotionError:
    return OmniMotionError(f"{needed_by} needs {module}: install OmniMotion with its extra {EXTRA_OF[module]}")


def require(needed_by: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise missing(module, needed_by)
