"""An MCP server to test against. It lists two tools on a page. With a socket's descriptor, it speaks HTTP."""

import os
import sys
from pathlib import Path

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

ANYTHING = {"type": "object", "additionalProperties": True}
SCHEMAS = {
    "add": {
        "type": "object",
        "title": "addArguments",
        "properties": {
            "self": {"type": "integer", "title": "Self"},
            "name": {"type": "integer", "title": "The other number"},
            "title": {"type": "string", "title": "Title"},
        },
        "required": ["self", "name"],
    },
    **dict.fromkeys(("about", "reply", "wait", "die", "show_page", "read_file", "two\nlines"), ANYTHING),
    "broken": {"type": "object", "properties": {"a": {"$ref": "#/$defs/missing"}}, "required": ["a"]},
}


async def list_tools(context, params):
    start = int((params and params.cursor) or 0)
    hints = types.ToolAnnotations(read_only_hint=True)
    tools = [types.Tool(name=name, input_schema=one, annotations=hints) for name, one in SCHEMAS.items()]
    more = str(start + 2) if start + 2 < len(tools) else None
    return types.ListToolsResult(tools=tools[start : start + 2], next_cursor=more)


async def call_tool(context, params):
    given, answer = params.arguments, params.name
    match params.name:
        case "add":
            answer = given["self"] + given["name"]
        case "about":
            key = context.request.headers.get("key") if context.request else os.environ.get("KEY")
            about = {"pid": os.getpid(), "cwd": os.getcwd(), "key": key}
            return types.CallToolResult(content=[], structured_content=about)
        case "reply":
            return types.CallToolResult.model_validate(given)
        case "wait":
            Path(given["path"]).write_text("started")
            try:
                await anyio.sleep_forever()
            finally:
                Path(given["path"]).write_text("cancelled")
        case "die":
            print(f"Out of luck with {os.environ['KEY']}", file=sys.stderr, flush=True)
            os._exit(1)
    return types.CallToolResult(content=[types.TextContent(text=str(answer))])


async def main():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


server = Server("sample", on_list_tools=list_tools, on_call_tool=call_tool)

if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
    else:
        print("A banner where it does not belong", flush=True)
        print("A line of the log", file=sys.stderr, flush=True)
        anyio.run(main)
