"""Refuse to act on stores that the user cannot have meant."""

from omnimotion_motion import local_cluster
from omnimotion_motion.errors import UnavailableError
from omnimotion_motion.settings import Settings


def check_no_stopped_cluster() -> None:
    """With no store named, a home that ``up`` has used may mean either that system's stores or the embedded ones."""
    settings = Settings()
    folder = local_cluster.folder_in(settings.home)
    if not settings.names_stores and (folder / "postgres").exists():
        raise UnavailableError(
            f"the stores in {folder} are stopped: start omnimotion up, "
            "or to use the embedded stores, set OMNIMOTION_DATABASE_URL=sqlite://"
        )


def check_embedded_is_meant() -> None:
    """For a command that only reads: a home whose embedded database is in use may go on using that."""
    if not Settings().sqlite_file.exists():
        check_no_stopped_cluster()
