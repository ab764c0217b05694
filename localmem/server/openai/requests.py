"""A request for a chat completion."""

from typing import Annotated, Any, Literal

from pydantic import Field

from localmem.errors import LocalmemError
from localmem.server.bodies import Body
from localmem.server.problems import unsupported

Stop = Annotated[str, Field(min_length=1, max_length=200)]
Tokens = Annotated[int, Field(ge=1, le=2**31)]


class JsonSchema(Body):
    harmless = frozenset({"name", "description", "strict"})

    schema_: dict[str, Any] = Field(alias="schema")


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class StreamOptions(Body):
    harmless = frozenset({"include_obfuscation"})

    include_usage: bool = False


class ChatRequest(Body):
    harmless = frozenset(
        {"user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key", "prediction"}
    )

    model: str = Field("", max_length=300, description="A pulled model, or agent:NAME.")
    messages: list[dict[str, Any]] = Field(min_length=1, max_length=10_000)
    tools: list[dict[str, Any]] | None = None
    tool_choice: Literal["auto", "none", "required"] | dict[str, Any] | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    stop: Stop | Annotated[list[Stop], Field(max_length=16)] | None = None
    max_tokens: Tokens | None = None
    max_completion_tokens: Tokens | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    seed: int | None = None
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    @property
    def stops(self) -> list[str]:
        return [self.stop] if isinstance(self.stop, str) else self.stop or []

    @property
    def sampling(self) -> dict[str, Any]:
        return self.given("temperature", "top_p", "top_k", "min_p", "seed")

    @property
    def token_limit(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens

    @property
    def answer_schema(self) -> dict[str, Any] | None:
        match self.response_format:
            case ResponseFormat(type="json_object"):
                return {"type": "object"}
            case ResponseFormat(type="json_schema", json_schema=None):
                raise LocalmemError("response_format has no json_schema. Give one, or use json_object.")
            case ResponseFormat(type="json_schema", json_schema=JsonSchema() as given):
                return given.schema_
        return None

    def chosen_tools(self) -> tuple[list[dict[str, Any]], str | dict[str, Any]]:
        """The tools and the choice among them, with `allowed_tools` applied."""
        tools, choice = self.tools or [], self.tool_choice or "auto"
        if kinds := {str(tool.get("type", "function")) for tool in tools} - {"function"}:
            raise unsupported(f"tools of type {min(kinds)[:60]!r}", "Offer functions.")
        if not (isinstance(choice, dict) and choice.get("type") == "allowed_tools"):
            return tools, choice
        try:
            by_name = {tool["function"]["name"]: tool for tool in tools}
            allowed = choice["allowed_tools"]
            return [by_name[one["function"]["name"]] for one in allowed["tools"]], allowed["mode"]
        except KeyError, TypeError:
            raise LocalmemError(
                "allowed_tools needs a mode, and tools that are among those offered."
            ) from None
