"""OAuth 2.1 for MCP clients: the SDK's routes, on Evalshelf's storage."""

from dataclasses import dataclass
from typing import Any

from mcp.server.auth import provider as sdk
from mcp.server.auth.routes import create_auth_routes, create_protected_resource_routes
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyHttpUrl, AnyUrl
from starlette.routing import Router

from evalshelf.contracts.errors import BadData
from evalshelf.contracts.oauth import GRANTABLE, OFFLINE, ConsentRequest, TokenKind
from evalshelf.contracts.validation import unstorable
from evalshelf.rules.common import redirects
from evalshelf.rules.common.windows import SECOND
from evalshelf.services.accounts import oauth
from evalshelf.services.common import links
from evalshelf.store.database import Database

_REGISTRATION_BYTES = 8_192


def app(db: Database, base: str, path: str) -> Router:
    scopes = [str(scope) for scope in GRANTABLE]
    try:
        routes = create_auth_routes(
            _Provider(db, base, base + path),
            AnyHttpUrl(base),
            client_registration_options=ClientRegistrationOptions(
                enabled=True, valid_scopes=[*scopes, OFFLINE], default_scopes=scopes
            ),
            revocation_options=RevocationOptions(enabled=True),
        )
    except ValueError:
        raise BadData(
            "OAuth needs HTTPS, except on localhost. Use an API key, or put TLS in front."
        ) from None
    resource = create_protected_resource_routes(
        AnyHttpUrl(base + path), [AnyHttpUrl(base)], scopes, "Evalshelf"
    )
    return Router(routes + resource)


class _Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        return super().validate_scope(_without_offline(requested_scope))

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        if redirect_uri and redirects.is_among(str(redirect_uri), map(str, self.redirect_uris or ())):
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def _without_offline(scope: str | None) -> str:
    return " ".join(name for name in (scope or "").split() if name != OFFLINE)


@dataclass
class _Provider(
    sdk.OAuthAuthorizationServerProvider[sdk.AuthorizationCode, sdk.RefreshToken, sdk.AccessToken]
):
    db: Database
    base: str
    resource: str

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        found = await oauth.registration(self.db, client_id)
        return _Client.model_validate(found) if found else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        if not client_info.redirect_uris or not all(
            redirects.is_safe(str(uri)) for uri in client_info.redirect_uris
        ):
            raise sdk.RegistrationError(
                "invalid_redirect_uri", "Use HTTPS, localhost or the app's own scheme."
            )
        if not _without_offline(client_info.scope):
            client_info.scope = " ".join([*GRANTABLE, OFFLINE])
        registration = client_info.model_dump(mode="json", exclude_none=True)
        if len(client_info.model_dump_json()) > _REGISTRATION_BYTES or unstorable(registration):
            raise sdk.RegistrationError("invalid_client_metadata", "It must be plain text, of at most 8 KiB.")
        await oauth.register(self.db, registration)

    async def authorize(self, client: OAuthClientInformationFull, params: sdk.AuthorizationParams) -> str:
        if (params.resource or self.base).rstrip("/") not in (self.base, self.resource):
            raise sdk.AuthorizeError("invalid_target", f"This server grants access to {self.resource} only.")
        request = ConsentRequest(
            client_id=str(client.client_id),
            redirect_uri=str(params.redirect_uri),
            explicit=params.redirect_uri_provided_explicitly,
            code_challenge=params.code_challenge,
            scope=" ".join(params.scopes or []) or _without_offline(client.scope),
            state=params.state,
        )
        return links.url(f"{self.base}/consent", **request.model_dump())

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> sdk.AuthorizationCode | None:
        if (token := await oauth.find(self.db, authorization_code, "code")) is None:
            return None
        request = ConsentRequest.model_validate(token.request)
        return sdk.AuthorizationCode(
            code=authorization_code,
            scopes=list(token.scopes),
            expires_at=token.expires_at / SECOND,
            client_id=token.client_id,
            code_challenge=request.code_challenge,
            redirect_uri=AnyUrl(request.redirect_uri),
            redirect_uri_provided_explicitly=request.explicit,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: sdk.AuthorizationCode
    ) -> OAuthToken:
        return await self._exchange(authorization_code.code, "code", authorization_code.scopes)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> sdk.RefreshToken | None:
        found = await self._load(refresh_token, "refresh")
        return sdk.RefreshToken(**found | {"scopes": [*found["scopes"], OFFLINE]}) if found else None

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: sdk.RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        wanted = _without_offline(" ".join(scopes)) or _without_offline(" ".join(refresh_token.scopes))
        return await self._exchange(refresh_token.token, "refresh", wanted.split())

    async def load_access_token(self, token: str) -> sdk.AccessToken | None:
        found = await self._load(token, "access")
        return sdk.AccessToken(**found) if found else None

    async def revoke_token(self, token: sdk.AccessToken | sdk.RefreshToken) -> None:
        await oauth.revoke(
            self.db, token.token, "access" if isinstance(token, sdk.AccessToken) else "refresh"
        )

    async def _load(self, secret: str, kind: TokenKind) -> dict[str, Any] | None:
        token = await oauth.find(self.db, secret, kind)
        return {"token": secret, "client_id": token.client_id, "scopes": token.scopes} if token else None

    async def _exchange(self, secret: str, kind: TokenKind, scopes: list[str]) -> OAuthToken:
        if (issued := await oauth.exchange(self.db, secret, kind, scopes)) is None:
            raise sdk.TokenError("invalid_grant", "It has been used or revoked. Connect again.")
        return OAuthToken(
            access_token=issued.access,
            refresh_token=issued.refresh,
            expires_in=oauth.LIFETIMES["access"] // SECOND,
            scope=" ".join(scopes),
        )
