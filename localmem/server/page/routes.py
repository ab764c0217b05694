"""The page's own routes. They may change with it, and are no API for programs."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse

from localmem.bench.leaderboard import rank
from localmem.bench.report import tables
from localmem.bench.runs import read_run, run_files
from localmem.memory import agents
from localmem.memory.documents.uploads import add_upload
from localmem.memory.fields import Fields, plan_fields
from localmem.memory.forgetting import Plan, carry_out, plan_forgetting
from localmem.memory.store import Memory
from localmem.memory.undo import undo
from localmem.paths import home
from localmem.server.bodies import Body
from localmem.server.page.views import chat_view, event_view, memory_view
from localmem.server.problems import Problem
from localmem.server.residents import Residents, public_name
from localmem.server.service import Served
from localmem.server.streams import event_stream

router = APIRouter(tags=["The page"])


class Said(Body):
    text: str


class Choice(Body):
    name: str = Field(max_length=300)


class Edit(Body):
    text: str
    was: str = Field(
        description="The text that was edited. If the block has changed since, nothing is saved."
    )


class Forgetting(Body):
    target: str
    as_text: bool = False
    shown: list[str] | None = Field(
        None, description="What the plan listed. Without it, nothing is forgotten."
    )


@router.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(Path(__file__).with_name("static") / "index.html")


@router.get("/api/overview")
def overview(service: Served) -> Fields:
    return {
        "agents": agents.talking_agents(),
        "last": agents.last_agent(),
        "models": list(service.offered.all()),
    }


@router.post("/api/agents")
def new_agent(body: Choice) -> Fields:
    agents.create_agent(body.name)
    return {}


@router.get("/api/agents/{name}")
def show_memory(name: str, service: Served) -> Fields:
    with Memory.open(name) as memory:
        model = memory.record.setting("model") or service.offered.default.name
        return memory_view(memory) | {"model": public_name(model)}


@router.get("/api/agents/{name}/chat")
def show_chat(name: str) -> list[Fields]:
    with Memory.open(name) as memory:
        return chat_view(memory.record)


@router.post("/api/agents/{name}/chat")
async def say(name: str, body: Said, request: Request, service: Served) -> Response:
    def turn(residents: Residents) -> Iterator[Fields]:
        with residents.agent(name) as agent:
            events = agent.stream(body.text)
            agent.memory.claim()
            yield {"event": "Taken"}  # the message is stored next, whatever the client does
            yield from map(event_view, events)

    return await event_stream(service.start(request, turn), lambda problem: {"detail": str(problem)})


@router.get("/api/agents/{name}/context")
async def show_context(name: str, request: Request, service: Served) -> Fields:
    def measure(residents: Residents) -> Fields:
        with residents.agent(name) as agent:
            return asdict(agent.context())

    return await service.run(request, measure)


@router.put("/api/agents/{name}/model")
async def choose_model(name: str, body: Choice, request: Request, service: Served) -> Fields:
    def switch(residents: Residents) -> Fields:
        with Memory.open(name) as memory:
            residents.release(name)
            memory.record.set_setting("model", residents.model(service.offered.find(body.name)).spec.name)
        return {}

    return await service.run(request, switch)


@router.put("/api/agents/{name}/blocks/{label}")
def edit_block(name: str, label: str, body: Edit) -> Fields:
    with Memory.open(name) as memory, memory.record.transaction():
        if memory.record.block(label).text != body.was:
            raise Problem(409, "The block changed while you were editing. Copy your text, and edit it again.")
        memory.record.define_block(label, body.text)
    return {}


@router.post("/api/agents/{name}/changes/{number}/undo")
def undo_change(name: str, number: int) -> Fields:
    with Memory.open(name) as memory:
        return {"remarks": undo(memory.record, number).remarks}


@router.get("/api/agents/{name}/search")
def search(name: str, query: Annotated[str, Query(min_length=1)], service: Served) -> list[Fields]:
    with service.side_work(), Memory.open(name) as memory:
        return [
            {"target": f"{'section' if hit.place else hit.source} {hit.source_id}", "text": hit.text}
            | {"about": str(hit.place or hit.speaker or hit.source), "time": hit.time.isoformat()}
            | {"is_former": hit.is_former}
            for hit in memory.search(query, limit=20)
        ]


@router.post("/api/agents/{name}/forget")
async def forget(name: str, body: Forgetting, request: Request, service: Served) -> Fields:
    def work(residents: Residents) -> Fields:
        with Memory.open(name) as memory:
            plan = plan_forgetting(memory, body.target, as_text=body.as_text)
            if body.shown is not None:
                if not set(_listed(plan)) <= set(body.shown):
                    raise Problem(409, "Memory has changed, and more would go than was shown. Try again.")
                residents.release(*(part.agent for part in (plan, *plan.others)))
                residents.discard_prompts()
                carry_out(memory, plan)
        return plan_fields(plan) | {"shown": _listed(plan)}

    done = await service.run(request, work)
    if body.shown is not None:
        service.drop_turns([name, *(other["agent"] for other in done["others"])])
    return done


@router.post("/api/agents/{name}/documents")
async def upload(name: str, file_name: str, request: Request, service: Served) -> Fields:
    """The body is the file."""

    def add(path: Path) -> tuple[str, str]:
        with Memory.open(name) as memory:
            return add_upload(memory, path, file_name)

    with service.side_work(), tempfile.NamedTemporaryFile(prefix="localmem-upload-") as copy:
        async for chunk in request.stream():
            copy.write(chunk)
        copy.flush()
        cited, gap = await run_in_threadpool(add, Path(copy.name))
    return {"name": cited, "gap": gap}


@router.get("/api/leaderboards")
def leaderboards() -> list[Fields]:
    """Of the runs in `localmem bench`'s default folder."""
    return [
        {"suite": board.suite, "cautions": board.cautions, "method": tables.METHOD}
        | {"tables": [asdict(table(board)) for table in (tables.ranking, tables.categories, tables.failures)]}
        for board in rank(map(read_run, run_files(home() / "bench")), {}).boards
    ]


def _listed(plan: Plan) -> list[str]:
    return [f"{part.agent} {item.id}" for part in (plan, *plan.others) for item in part.items]
