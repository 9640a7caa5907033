"""Answers for Google's hosts.

Google's clients retry a failed connection for minutes, but give up at once on PERMISSION_DENIED.
So a service with no stand-in is refused in the client's own protocol.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import web

from rehearse.cloud.api_error import ApiError
from rehearse.cloud.gateway.policy import METADATA_HOSTS, STORAGE_HOST, refusal
from rehearse.cloud.notices import Notify
from rehearse.cloud.serving import Handler

_STORAGE_PATHS = tuple(f"{part}/storage/v1" for part in ("", "/upload", "/download", "/batch"))


@dataclass(frozen=True)
class GoogleFront:
    storage: Handler | None
    metadata: Handler
    services: Mapping[str, Handler]
    """The other stand-ins, by their hosts."""

    notify: Notify

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        host = request.url.host or ""
        shared = host == "www.googleapis.com" and request.path.startswith(_STORAGE_PATHS)
        if self.storage and (host == STORAGE_HOST or shared):
            return await self.storage(request)
        if host in METADATA_HOSTS:
            return await self.metadata(request)
        if service := self.services.get(host):
            return await service(request)
        self.notify(refused := refusal(host))
        await request.release()
        return web.json_response(ApiError(403, "forbidden", refused.message).body, status=403)
