"""The routes, behind the guard."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles

from localmem.server.access import Access, Guard
from localmem.server.letta import agents, blocks, messages, passages
from localmem.server.openai import chat, embeddings, models
from localmem.server.page import routes
from localmem.server.problems import EXPECTED, Json, respond
from localmem.server.service import Service


def make_app(service: Service, access: Access) -> FastAPI:
    app = FastAPI(
        title="localmem",
        version=version("localmem"),
        default_response_class=Json,
        redirect_slashes=False,  # /v1/models is OpenAI's, and /v1/models/ is Letta's
        docs_url=None,  # those pages load their scripts from the network
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((*EXPECTED, Exception), _respond),
    )
    app.state.service = service
    for part in (agents, blocks, messages, passages, chat, embeddings, models, routes):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(directory=Path(routes.__file__).with_name("static")))
    app.add_middleware(Guard, access)
    if access.origins:
        app.add_middleware(CORSMiddleware, access.origins, allow_methods=["*"], allow_headers=["*"])
    return app


async def _respond(request: Request, error: Exception) -> Json:
    return respond(request, error)
