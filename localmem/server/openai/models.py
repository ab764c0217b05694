"""/v1/models."""

from typing import Any

from fastapi import APIRouter

from localmem.memory.agents import talking_agents
from localmem.server.openai.chat import AGENT
from localmem.server.problems import Problem
from localmem.server.service import Served

router = APIRouter(tags=["OpenAI"])


@router.get("/v1/models")
def list_models(service: Served) -> dict[str, Any]:
    """The pulled models, and the agents."""
    names = [*service.offered.all(), *(AGENT + name for name in talking_agents() or ["default"])]
    models = [{"id": name, "object": "model", "created": 0, "owned_by": "localmem"} for name in names]
    return {"object": "list", "data": models}


@router.get("/v1/models/{name:path}")
def get_model(name: str, service: Served) -> dict[str, Any]:
    if found := [model for model in list_models(service)["data"] if model["id"] == name]:
        return dict(found[0])
    raise Problem(404, f"There is no model {name[:100]!r} here. /v1/models lists them.", "model_not_found")
