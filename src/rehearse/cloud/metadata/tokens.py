"""Tokens of the right shape that Google would never accept."""

import json
import time
from base64 import urlsafe_b64encode

LIFETIME_SECONDS = 3600
ACCESS_TOKEN = "rehearse-offline-token"


def identity_token(account: str, audience: str) -> str:
    now = int(time.time())
    claims = {
        "iss": "rehearse",
        "sub": account,
        "email": account,
        "aud": audience,
        "iat": now,
        "exp": now + LIFETIME_SECONDS,
    }
    parts = [json.dumps({"alg": "RS256", "typ": "JWT"}), json.dumps(claims), "unsigned"]
    return ".".join(urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
