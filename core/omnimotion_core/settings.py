"""Settings, read from ``OMNIMOTION_*`` environment variables."""

from pathlib import Path

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OMNIMOTION_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".omnimotion")
    """Where data sets and caches are kept."""
    model: str = "starter"
    """The model used when none is named."""

    @field_validator("home")
    @classmethod
    def _expand(cls, home: Path) -> Path:
        return home.expanduser()
