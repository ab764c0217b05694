"""Server-sent events."""

from collections.abc import AsyncIterator, Callable

from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse

from localmem.server.problems import Problem, problem_of, to_json


async def event_stream(
    items: AsyncIterator[object | None], failure: Callable[[Problem], object], failure_name: str = ""
) -> StreamingResponse:
    """It waits for the first item, so that a refusal has its own status. None keeps the connection alive."""
    first = await anext(items, None)

    async def events() -> AsyncIterator[str]:
        try:
            yield _event(first)
            async for item in items:
                yield _event(item)
        except ClientDisconnect:
            return
        except Exception as error:  # the job has logged it, if it is a fault of ours
            yield f"event: {failure_name}\n" * bool(failure_name) + _event(failure(problem_of(error)))
        yield "data: [DONE]\n\n"

    return StreamingResponse(events(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


def _event(item: object | None) -> str:
    return ": waiting\n\n" if item is None else f"data: {to_json(item)}\n\n"
