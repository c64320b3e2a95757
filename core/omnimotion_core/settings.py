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
    text_encoder_folder: Path | None = None
    """A copy of the text encoder's repository, for machines that never reach Hugging Face."""

    @field_validator("home", "text_encoder_folder")
    @classmethod
    def _expand(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser()
