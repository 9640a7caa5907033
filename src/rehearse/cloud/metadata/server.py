"""The part of Compute Engine's metadata server that Google's clients and tools read."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web

from rehearse.cloud.metadata import tokens
from rehearse.composer.environment import Identity

_FLAVOR = {"Metadata-Flavor": "Google"}
_ROOT = "/computeMetadata/v1/"
_PROJECT_NUMBER = "100000000000"
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


@dataclass(frozen=True)
class MetadataServer:
    identity: Identity

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/":
            return web.Response(text="computeMetadata/\n", headers=_FLAVOR)
        if request.headers.get("Metadata-Flavor") != "Google":
            text = "The header Metadata-Flavor: Google is missing."
            return web.Response(status=403, text=text, headers=_FLAVOR)
        entry = self._entries(request).get(request.path.removeprefix(_ROOT).rstrip("/"))
        if entry is None:
            text = f"Rehearse's metadata server has no entry {request.path}."
            return web.Response(status=404, text=text, headers=_FLAVOR)
        if isinstance(entry, str):
            return web.Response(text=entry, headers=_FLAVOR)
        return web.json_response(entry, headers=_FLAVOR)

    def _entries(self, request: web.BaseRequest) -> dict[str, Any]:
        email = self.identity.service_account
        account: dict[str, Any] = {
            "": {"aliases": ["default"], "email": email, "scopes": [_SCOPE]},
            "/email": email,
            "/scopes": f"{_SCOPE}\n",
            "/identity": tokens.identity_token(email, request.query.get("audience", "")),
            "/token": {
                "access_token": tokens.ACCESS_TOKEN,
                "expires_in": tokens.LIFETIME_SECONDS,
                "token_type": "Bearer",
            },
        }
        return {
            "project/project-id": self.identity.project,
            "project/numeric-project-id": _PROJECT_NUMBER,
            "instance/zone": f"projects/{_PROJECT_NUMBER}/zones/{self.identity.location}-a",
            "universe/universe-domain": "googleapis.com",
            "universe/universe_domain": "googleapis.com",
            "instance/service-accounts": f"default/\n{email}/\n",
        } | {
            f"instance/service-accounts/{name}{path}": entry
            for name in ("default", email)
            for path, entry in account.items()
        }
