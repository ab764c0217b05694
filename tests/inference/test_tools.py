import enum
from typing import Annotated

import pydantic
import pytest

from localmem import Choices, LocalmemError, SchemaError
from localmem.grammar.calls import Call
from localmem.inference.tools import read_tools
from tests.inference.pushing import NOTE, spelt, tool


class House:
    def __init__(self, *rooms):
        self.rooms = list(rooms)

    def list_rooms(self):
        return self.rooms


def test_a_function_becomes_a_tool():
    def book(city: str, nights: Annotated[int, pydantic.Field(ge=1)] = 2):
        """Book a room."""

    [made] = read_tools([book])
    assert (made.name, made.description, made.narrow) == ("book", "Book a room.", None)
    assert made.parameters["required"] == ["city"]
    assert made.parameters["properties"]["nights"] == {"type": "integer", "minimum": 1, "default": 2}


@pytest.mark.parametrize("key", ["parameters", "input_schema", "inputSchema"])
def test_definitions_as_openai_anthropic_and_mcp_write_them(key):
    assert read_tools([{"name": "note", key: NOTE["function"]["parameters"]}]) == read_tools([NOTE])


def test_only_a_present_choice_can_be_given_and_the_prompt_stays_cached(model, push):
    house = House("hall")

    def light(room: Annotated[str, Choices(house.list_rooms)]): ...

    push(model, spelt(model, "light", room="attic"))
    assert model.call("Hi", [light]).calls == [Call("light", {"room": "hall"})]
    house.rooms.append("attic")
    result = model.call("Hi", [light])
    assert result.calls == [Call("light", {"room": "attic"})]
    assert result.usage.cached_tokens == result.usage.prompt_tokens - 1


def test_with_no_choices_the_tool_cannot_be_called(model, push):
    def light(room: Annotated[str, Choices(list)]): ...

    push(model, spelt(model, "light", room="attic"))
    assert not model.call("Hi", [light], max_tokens=20).calls
    with pytest.raises(LocalmemError, match="no tool can be called"):
        model.call("Hi", [light], "required")


Room = Annotated[str, Choices(lambda: ["hall"])]


class Lamp(pydantic.BaseModel):
    room: Room


@pytest.mark.parametrize(
    ("hint", "wrap"),
    [
        (Room | None, lambda room: room),
        (list[Room], lambda room: [room]),
        (dict[str, Room], lambda room: {"a": room}),
        (Lamp, lambda room: {"room": room}),
        (Annotated[list[str] | None, Choices(lambda: ["hall"])], lambda room: [room]),
        (Annotated[Room, pydantic.Field(description="Where", max_length=9)], lambda room: room),
        (Annotated[str, Choices(lambda: enum.Enum("Rooms", {"HALL": "hall"}))], lambda room: room),
    ],
)
def test_choices_hold_at_any_depth(model, push, hint, wrap):
    def light(where: hint): ...

    push(model, spelt(model, "light", where=wrap("hall")))
    assert model.call("Hi", [light]).calls == [Call("light", {"where": wrap("hall")})]
    push(model, spelt(model, "light", where=wrap("attic")))
    result = model.call("Hi", [light], max_tokens=40)
    assert "attic" not in str(result.calls) and not result.usage.resamples


def test_choices_must_come_from_a_function_that_lists_them():
    def light(room: Annotated[str, Choices(lambda: "hall")]): ...

    with pytest.raises(LocalmemError, match="Return a list"):
        read_tools([light])[0].compile()
    with pytest.raises(LocalmemError, match="takes a function"):
        Choices(["hall"])


def test_one_bad_tool_among_many_is_named(model):
    with pytest.raises(SchemaError, match=r"#/properties/n.*'broken'"):
        model.call("Hi", [NOTE, tool("broken", n={"type": "integer", "minimum": 2, "maximum": 1})])
