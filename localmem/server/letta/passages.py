"""Passages, which are the notes of archival memory."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from localmem.errors import LocalmemError
from localmem.memory.facts import Fact
from localmem.memory.profile import Profile
from localmem.memory.tags import MAX_TAGS
from localmem.server.bodies import Body
from localmem.server.letta.finding import open_agent
from localmem.server.letta.shapes import Paging, Shape, number_in, numbered_id
from localmem.server.problems import Problem
from localmem.server.service import Served

router = APIRouter(prefix="/v1/agents/{agent_id}/archival-memory", tags=["Letta"])

Time = Annotated[datetime, Field(ge=datetime(1970, 1, 2), le=datetime(9000, 1, 1))]


class NewPassage(Body):
    text: str
    tags: list[str] | None = None


class PassageQuery(Paging):
    search: str = ""


class SearchQuery(BaseModel):
    query: str
    top_k: int = Field(5, ge=1, le=200)
    tags: list[str] = Field([], max_length=MAX_TAGS)
    tag_match_mode: Literal["any", "all"] = "any"
    start_datetime: Time | None = None
    end_datetime: Time | None = None

    def covers(self, time: datetime) -> bool:
        start, end = ((one or time).astimezone() for one in (self.start_datetime, self.end_datetime))
        return start <= time <= end


@router.post("")
def create_passage(agent_id: str, body: NewPassage) -> list[Shape]:
    with open_agent(agent_id) as memory:
        note = memory.record.add_note(body.text, tags=body.tags or (), by="user")
        return [_shape(memory.record.facts.get(note), Profile(memory.record).id)]


@router.get("")
def list_passages(agent_id: str, query: Annotated[PassageQuery, Query()]) -> list[Shape]:
    with open_agent(agent_id) as memory:
        own_id, wanted = Profile(memory.record).id, query.search.casefold()
        return query.of(
            [_shape(n, own_id) for n in memory.record.facts.current() if wanted in n.text.casefold()],
            by_id=True,
        )


@router.get("/search")
def search_passages(agent_id: str, asked: Annotated[SearchQuery, Query()], service: Served) -> Shape:
    """The index knows only days, in the writer's time zone, so it is asked for more than is kept."""
    day = timedelta(days=1)
    since = asked.start_datetime and (asked.start_datetime - day).date()
    until = asked.end_datetime and (asked.end_datetime + day).date()
    groups = [[tag] for tag in asked.tags] if asked.tags and asked.tag_match_mode == "any" else [asked.tags]
    limit = asked.top_k * 4 + 200 * bool(since or until)
    with service.side_work(), open_agent(agent_id) as memory:
        searches = (
            memory.search(asked.query, limit=limit, sources="note", since=since, until=until, tags=tags)
            for tags in groups
        )
        hits = [hit for found in searches for hit in found if asked.covers(hit.time) and not hit.is_former]
        if len(groups) > 1:  # scores compare only within one search
            hits.sort(key=lambda hit: -hit.cosine)
        notes = map(
            memory.record.facts.get, list(dict.fromkeys(hit.source_id for hit in hits))[: asked.top_k]
        )
        results = [
            {"id": one["id"], "content": one["text"], "timestamp": one["created_at"], "tags": one["tags"]}
            for one in (_shape(note, Profile(memory.record).id) for note in notes)
        ]
    return {"count": len(results), "results": results}


@router.delete("/{passage_id}")
def delete_passage(agent_id: str, passage_id: str) -> Shape:
    """The agent never sees it again. It stays in the history of changes, until `localmem forget`."""
    with open_agent(agent_id) as memory, memory.record.transaction():
        facts, number = memory.record.facts, number_in(passage_id, "passage", Profile(memory.record).id)
        try:
            note = facts.get(number)
        except LocalmemError:
            note = None
        if not note or note.state != "current" or note.label:
            raise Problem(404, "This agent has no such passage. Check the id.")
        facts.withdraw(number)
    return {}


def _shape(note: Fact, agent_id: str) -> Shape:
    id = numbered_id("passage", agent_id, note.id)
    return {"id": id, "text": note.text, "tags": list(note.tags), "created_at": note.time.isoformat()}
