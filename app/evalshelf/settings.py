"""Everything that Evalshelf reads from the environment. The manual's table of settings lists each field."""

from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from evalshelf.rules.common.windows import duration

DEFAULT_URL = "http://127.0.0.1:4318"


def _also_signaldb(name: str, default: str | None = None) -> Any:
    return Field(default, validation_alias=AliasChoices(f"EVALSHELF_{name}", f"SIGNALDB_{name}"))


class Settings(BaseSettings):
    """A value is checked when it is used, so that a server's wrong setting stops no client beside it."""

    model_config = SettingsConfigDict(env_prefix="EVALSHELF_", env_ignore_empty=True, frozen=True)

    # For the server, its workers and `manage`.
    data_dir: Path | None = None
    database_url: str | None = None
    trace_retention: str | None = None
    job_lease: str = "15s"
    provider_patience: str = "5m"

    # For the client, the commands that use it, and the pytest plugin.
    url: str = _also_signaldb("URL", DEFAULT_URL)
    api_key: str | None = _also_signaldb("API_KEY")
    tenant_id: str | None = _also_signaldb("TENANT_ID")
    dataset_id: str | None = _also_signaldb("DATASET_ID")
    version: str = "dev"

    def trace_retention_ns(self) -> int | None:
        return duration(self.trace_retention, "EVALSHELF_TRACE_RETENTION") if self.trace_retention else None

    def job_lease_ns(self) -> int:
        return duration(self.job_lease, "EVALSHELF_JOB_LEASE")

    def provider_patience_ns(self) -> int:
        return duration(self.provider_patience, "EVALSHELF_PROVIDER_PATIENCE")
