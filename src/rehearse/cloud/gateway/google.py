"""Answers for Google's hosts.

Google's clients retry a failed connection for minutes, but give up at once on PERMISSION_DENIED.
So a service with no stand-in is refused in the client's own protocol.
"""

from dataclasses import dataclass
from urllib.parse import quote

from aiohttp import web

from rehearse.cloud.api_error import ApiError
from rehearse.cloud.gateway.policy import IAM_HOST, METADATA_HOSTS, STORAGE_HOST, refusal
from rehearse.cloud.gateway.streams import Connection
from rehearse.cloud.notices import Notify
from rehearse.cloud.serving import Handler

_STORAGE_PATHS = tuple(f"{part}/storage/v1" for part in ("", "/upload", "/download", "/batch"))
_GRPC_PERMISSION_DENIED = "7"


@dataclass(frozen=True)
class GoogleFront:
    storage: Handler | None
    metadata: Handler
    iam: Handler
    notify: Notify

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        host = request.url.host or ""
        shared = host == "www.googleapis.com" and request.path.startswith(_STORAGE_PATHS)
        if self.storage and (host == STORAGE_HOST or shared):
            return await self.storage(request)
        if host in METADATA_HOSTS:
            return await self.metadata(request)
        if host == IAM_HOST:
            return await self.iam(request)
        self.notify(refused := refusal(host))
        await request.release()
        return web.json_response(ApiError(403, "forbidden", refused.message).body, status=403)


async def refuse_grpc(client: Connection, host: str, notify: Notify) -> None:
    from h2.config import H2Configuration  # few runs need it
    from h2.connection import H2Connection
    from h2.events import DataReceived, RequestReceived

    reader, writer = client
    refused = refusal(host)
    headers = [
        (":status", "200"),
        ("content-type", "application/grpc"),
        ("grpc-status", _GRPC_PERMISSION_DENIED),
        ("grpc-message", quote(refused.message)),
    ]
    connection = H2Connection(H2Configuration(client_side=False))
    connection.initiate_connection()
    while data := await reader.read(1 << 16):
        for event in connection.receive_data(data):
            if isinstance(event, RequestReceived):
                notify(refused)
                connection.send_headers(event.stream_id, headers, end_stream=True)
            elif isinstance(event, DataReceived):
                connection.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        writer.write(connection.data_to_send())
        await writer.drain()
