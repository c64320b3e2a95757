"""Settings, read from ``OMNIMOTION_*`` environment variables, or else from the system that ``up`` is running."""

from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from omnimotion_motion import local_cluster
from omnimotion_motion.errors import OmniMotionError, first_problem


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OMNIMOTION_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".omnimotion")
    """Where data sets and caches are kept."""
    model: str = "starter"
    """The model used when none is named."""
    cores: PositiveInt | None = None
    """How many to use for text and imports, in a container that sees more than it is given."""
    text_encoder_folder: Path | None = None
    """A copy of the text encoder's repository, for machines that never reach Hugging Face."""
    smplx: Path | None = None
    """The user's own ``SMPLX_NEUTRAL.npz``, or its folder."""
    lips: Path | None = None
    """Lips that ``train-lips`` wrote, in place of those that ship."""
    caption_url: str | None = None
    """An OpenAI-compatible endpoint for captions. With none, nothing leaves the machine."""
    caption_model: str = "gpt-4o"
    caption_key: SecretStr = SecretStr("none")
    caption_rate: PositiveFloat = 60
    """Requests a minute."""
    caption_parallel: int = Field(4, ge=1, le=256)
    caption_timeout: PositiveFloat = 120
    """Seconds."""

    server: str | None = None
    """The gateway that commands use when none is named."""
    token: SecretStr | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_ca: Path | None = None
    """What clients trust, in place of the system's authorities."""
    insecure: bool = False
    """Allows addresses other than loopback without a token or TLS."""
    metrics_listen: str = "127.0.0.1:0"
    health_listen: str | None = None
    """A plain port that answers only health checks."""
    text_encoder_address: str | None = None
    audio_encoder_address: str | None = None
    motion_encoder_address: str | None = None
    denoiser_address: str | None = None
    broker_url: SecretStr | None = None
    database_url: SecretStr | None = None
    storage_url: SecretStr | None = None
    max_streams: int = Field(64, ge=1, le=4096)
    max_batch: PositiveInt = 20_000
    max_upload_bytes: PositiveInt = 2**30
    lease_seconds: float = Field(15, ge=1)
    grace_seconds: NonNegativeFloat = 30

    def __init__(self) -> None:
        try:
            super().__init__()
        except ValidationError as error:
            name, _, problem = first_problem(error).partition(":")
            raise OmniMotionError(f"OMNIMOTION_{name.upper()}:{problem}") from error
        if not self.names_stores and (cluster := local_cluster.running(self.home)):
            for name, value in cluster.settings.items():
                if getattr(self, name) is None:
                    setattr(self, name, SecretStr(value) if name.endswith("_url") else value)

    @property
    def names_stores(self) -> bool:
        """One system's database is never paired with another's bucket, so naming any store rules out ``up``'s."""
        return bool(self.broker_url or self.database_url or self.storage_url)

    @property
    def sqlite_file(self) -> Path:
        """The database, if no other is named."""
        return self.home / "omnimotion.sqlite"

    @field_validator("home", "text_encoder_folder", "smplx", "lips", "tls_cert", "tls_key", "tls_ca")
    @classmethod
    def _expand(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser()

    @field_validator("token")
    @classmethod
    def _trim(cls, token: SecretStr | None) -> SecretStr | None:
        """A secret that was read from a file ends in a line feed."""
        if token is None:
            return None
        if not ((text := token.get_secret_value().strip()) and text.isascii() and text.isprintable()):
            raise ValueError("must be printable ASCII")
        return SecretStr(text)
