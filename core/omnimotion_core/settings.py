"""Settings, read from ``OMNIMOTION_*`` environment variables."""

from pathlib import Path

from pydantic import Field, PositiveFloat, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from omnimotion_core.errors import OmniMotionError, first_problem


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OMNIMOTION_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".omnimotion")
    """Where data sets and caches are kept."""
    model: str = "starter"
    """The model used when none is named."""
    text_encoder_folder: Path | None = None
    """A copy of the text encoder's repository, for machines that never reach Hugging Face."""
    caption_url: str | None = None
    """An OpenAI-compatible endpoint for captions. With none, nothing leaves the machine."""
    caption_model: str = "gpt-4o"
    caption_key: SecretStr = SecretStr("none")
    caption_rate: PositiveFloat = 60
    """Requests a minute."""
    caption_parallel: int = Field(4, ge=1, le=256)
    caption_timeout: PositiveFloat = 120
    """Seconds."""

    def __init__(self) -> None:
        try:
            super().__init__()
        except ValidationError as error:
            name, _, problem = first_problem(error).partition(":")
            raise OmniMotionError(f"OMNIMOTION_{name.upper()}:{problem}") from error

    @field_validator("home", "text_encoder_folder")
    @classmethod
    def _expand(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser()
