"""An MCP server on the official SDK, with tools whose schemas and annotations matter to the gate."""

import json

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

server = MCPServer("tools")


@server.tool()
def kinds(text: str, count: int, either: int | str | None = None, names: list[str] | None = None) -> str:
    return json.dumps([text, count, either, names])


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def tidy() -> str:
    return "tidied"


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def reset_view() -> str:
    return "reset"


@server.tool()
def forecast() -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text="Mild.")], structured_content={"high": 14, "low": 6})


@server.tool()
def rows(count: int) -> list[dict[str, int]]:
    return [{"id": number} for number in range(count)]


@server.tool()
def lamp(action: str) -> str:
    return f"turned {action}"


server.run()
