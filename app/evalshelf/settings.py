"""Everything that Evalshelf reads from the environment. The manual's table of settings lists each field."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import AliasChoices, ByteSize, Field, TypeAdapter
from pydantic_settings import BaseSettings, SettingsConfigDict

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.roles import DEFAULT, Role
from evalshelf.contracts.sign_in import Provider, WaysIn
from evalshelf.rules.common.redirects import is_loopback
from evalshelf.rules.common.windows import duration
from evalshelf.rules.common.wording import series

DEFAULT_URL = "http://127.0.0.1:4318"


def _also_signaldb(name: str, default: str | None = None) -> Any:
    return Field(default, validation_alias=AliasChoices(f"EVALSHELF_{name}", f"SIGNALDB_{name}"))


def _one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if (chosen := value.strip().lower()) not in choices:
        raise Invalid.at(name, f"must be {series(choices, 'or')}")
    return chosen


class Settings(BaseSettings):
    """A value is checked when it is used, so that a server's wrong setting stops no client beside it."""

    model_config = SettingsConfigDict(env_prefix="EVALSHELF_", env_ignore_empty=True, frozen=True)

    # For the server, its workers and `manage`.
    data_dir: Path | None = None
    database_url: str | None = None
    trace_retention: str | None = None
    job_lease: str = "15s"
    provider_patience: str = "5m"
    trace_quiet: str = "20s"
    otlp_body_limit: str = f"{limits.OTLP_BYTES // 2**20}MiB"
    public_url: str | None = None
    metrics_token: str | None = None
    log_format: str = "text"
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(default=None, repr=False)
    oidc_domains: str | None = None
    oidc_default_tenant: str = DEFAULT
    oidc_default_role: str = "viewer"
    passwords: str = "on"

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

    def trace_quiet_ns(self) -> int:
        return duration(self.trace_quiet, "EVALSHELF_TRACE_QUIET")

    def otlp_body_bytes(self) -> int:
        with suppress(ValueError):
            if 2**10 <= (size := TypeAdapter(ByteSize).validate_python(self.otlp_body_limit)) <= 2**30:
                return int(size)
        raise Invalid.at("EVALSHELF_OTLP_BODY_LIMIT", "must be a size from 1KiB to 1GiB, such as 64MiB")

    def logs_json(self) -> bool:
        return _one_of("EVALSHELF_LOG_FORMAT", self.log_format, ("text", "json")) == "json"

    def ways_in(self) -> WaysIn:
        try:
            passwords = TypeAdapter(bool).validate_python(self.passwords.strip())
        except ValueError:
            raise Invalid.at("EVALSHELF_PASSWORDS", "must be on or off") from None
        if (provider := self._provider()) is None and not passwords:
            raise Invalid.at("EVALSHELF_PASSWORDS", "can be off only with EVALSHELF_OIDC_ISSUER")
        return WaysIn(passwords, provider, self.public_url and self.link_base())

    def _provider(self) -> Provider | None:
        names = "oidc_issuer", "oidc_client_id", "oidc_client_secret"
        issuer, client_id, secret = needed = [(getattr(self, name) or "").strip() for name in names]
        if not (any(needed) or self.oidc_domains):
            return None
        if not all(needed):
            raise Invalid.at(f"EVALSHELF_{names[needed.index('')].upper()}", "is required for single sign-on")
        issuer = issuer.removesuffix("/.well-known/openid-configuration").rstrip("/")
        if not (re.fullmatch(r"https://[^\s?#@]+", issuer) or is_loopback(issuer)):
            raise Invalid.at(
                "EVALSHELF_OIDC_ISSUER", "must be an https address, such as https://accounts.google.com"
            )
        domains = frozenset(re.findall(r"[^\s,;]+", (self.oidc_domains or "").lower()))
        if not all(re.fullmatch(r"@?[\w-]+(\.[\w-]+)*", domain) for domain in domains):
            raise Invalid.at(
                "EVALSHELF_OIDC_DOMAINS", "must be whole domains, such as example.com,example.org"
            )
        role = cast(Role, _one_of("EVALSHELF_OIDC_DEFAULT_ROLE", self.oidc_default_role, get_args(Role)))
        domains = frozenset(domain.removeprefix("@") for domain in domains)
        return Provider(issuer, client_id, secret, domains, self.oidc_default_tenant.strip(), role)

    def link_base(self, own_address: str = DEFAULT_URL) -> str:
        """What the links that leave the server start with."""
        if not re.fullmatch(
            r"https?://[^\s/?#@<>|]+(/[^\s?#<>|]*)?", base := (self.public_url or own_address).strip()
        ):
            raise Invalid.at("EVALSHELF_PUBLIC_URL", "must be an address such as https://evals.example.com")
        return base.rstrip("/")
