"""The FISHERLENS_* environment variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_dir
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from fisherlens.core.errors import InvalidInput
from fisherlens.core.refusals import explain
from fisherlens.processes import count_memory

MEBIBYTE = 2**20


def _most_of_memory() -> int:
    return int(0.8 * count_memory())


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FISHERLENS_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    redis_url: SecretStr | None = None
    store_url: str = Field(default_factory=lambda: user_data_dir("fisherlens"))
    api_keys: SecretStr = SecretStr("")

    max_upload_bytes: PositiveInt = 2048 * MEBIBYTE
    max_json_bytes: PositiveInt = 128 * MEBIBYTE
    max_columns: PositiveInt = 1_000_000
    max_classes: PositiveInt = 10_000
    max_queued_jobs: PositiveInt = 10_000
    max_job_bytes: PositiveInt = Field(default_factory=_most_of_memory)
    max_job_seconds: PositiveInt = 6 * 3600
    max_connections: PositiveInt = 10_000
    # Longer than clients' pools keep a connection, so that they close it first.
    max_idle_seconds: PositiveInt = 75

    drain_seconds: PositiveFloat = 30
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @field_validator("store_url")
    @classmethod
    def _check_store(cls, url: str) -> str:
        if "://" in url and not url.startswith(("file://", "s3://")):
            raise ValueError("it must be a folder or an s3:// URL")
        return url

    @field_validator("redis_url")
    @classmethod
    def _check_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must begin with redis://, rediss:// or unix://")
        return url

    @property
    def store_folder(self) -> Path | None:
        """None if the store is a bucket."""
        if self.store_url.startswith("s3://"):
            return None
        return Path(self.store_url.removeprefix("file://")).expanduser().absolute()


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        detail = explain(fault, f"FISHERLENS_{str(fault['loc'][0]).upper()}", secret=True)
        raise InvalidInput("bad_setting", detail) from None
