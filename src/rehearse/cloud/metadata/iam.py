"""IAM Credentials, so that an operator's `impersonation_chain` works offline."""

import re
import time

from aiohttp import web

from rehearse.cloud.api_error import not_implemented
from rehearse.cloud.metadata import tokens


async def iam_credentials(request: web.BaseRequest) -> web.StreamResponse:
    call = re.fullmatch(r"/v1/projects/-/serviceAccounts/([^/:]+):(\w+)", request.path)
    if call and call[2] == "generateAccessToken":
        expiry = time.gmtime(time.time() + tokens.LIFETIME_SECONDS)
        expire_time = time.strftime("%Y-%m-%dT%H:%M:%SZ", expiry)
        return web.json_response({"accessToken": tokens.ACCESS_TOKEN, "expireTime": expire_time})
    if call and call[2] == "generateIdToken":
        audience = (await request.json()).get("audience", "")
        return web.json_response({"token": tokens.identity_token(call[1], audience)})
    error = not_implemented(f"The IAM Credentials call {request.method} {request.path}")
    return web.json_response(error.body, status=error.status)
