"""An error as Google's JSON APIs report it."""

from typing import Any


class ApiError(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason

    @property
    def body(self) -> dict[str, Any]:
        detail = {"message": str(self), "domain": "global", "reason": self.reason}
        return {"error": {"code": self.status, "message": str(self), "errors": [detail]}}


def invalid(message: str) -> ApiError:
    return ApiError(400, "invalid", message)


def not_found(message: str) -> ApiError:
    return ApiError(404, "notFound", message)


def not_implemented(what: str) -> ApiError:
    # Not 501: gcsfs and others would retry that for a minute.
    return ApiError(400, "notImplemented", f"{what} is not implemented by Rehearse's stand-in.")
