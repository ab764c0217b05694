"""What went wrong, with a status and in the shape that the client's API gives errors."""

import json
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from localmem.errors import LocalmemError
from localmem.inference.model import PromptTooLong
from localmem.memory.agents import InUse, NoAgent, Taken

_OPENAI_PATHS = ("/v1/chat", "/v1/completions", "/v1/embeddings", "/v1/responses")
_STATUSES: dict[type[Exception], int] = {
    NoAgent: 404,
    InUse: 409,
    Taken: 409,
    ClientDisconnect: 499,
    OSError: 503,
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}

EXPECTED = (LocalmemError, OSError, HTTPException, RequestValidationError, ClientDisconnect)


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content).encode()


class Problem(LocalmemError):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def to_json(content: object) -> str:
    """In ASCII, since a client may have sent half of a surrogate pair."""
    return json.dumps(content, separators=(",", ":"), default=str)


def unsupported(what: str, remedy: str = "Leave it out.") -> Problem:
    return Problem(400, f"localmem does not support {what}. {remedy}", "unsupported_parameter")


def problem_of(error: BaseException) -> Problem:
    match error:
        case Problem():
            return error
        case RequestValidationError():
            first = max(error.errors(), key=lambda found: len(found["loc"]))
            place = ".".join(map(str, first["loc"]))[:200]
            return Problem(400, f"{place}: {first['msg']}. /openapi.json describes the request.")
        case HTTPException(status_code=404):
            return Problem(404, "localmem has no such route. /openapi.json lists those that it has.")
        case HTTPException():
            return Problem(error.status_code, f"{error.detail}.")
        case PromptTooLong():
            return Problem(400, str(error), "context_length_exceeded")
        case _ if isinstance(error, EXPECTED):
            status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
            return Problem(status, str(error))
    return Problem(500, "localmem has failed. The server's log has the cause.")


def openai_body(problem: Problem) -> dict[str, Any]:
    kind = "server_error" if problem.status >= 500 else _TYPES.get(problem.status, "invalid_request_error")
    return {"error": {"message": str(problem), "type": kind, "param": None, "code": problem.code}}


def respond(request: Request, error: Exception) -> Json:
    problem, path = problem_of(error), request.scope["path"]
    is_openai = path.startswith(_OPENAI_PATHS) or (path.startswith("/v1/models") and path != "/v1/models/")
    # Both official clients would send a request again after a 409 or a 500.
    headers = {"Retry-After": "1"} if problem.status in (429, 503) else {"X-Should-Retry": "false"}
    headers |= getattr(error, "headers", None) or {}
    return Json(openai_body(problem) if is_openai else {"detail": str(problem)}, problem.status, headers)
