"""A help desk on the official MCP SDK. It notes each escalation in the file that it is given."""

import sys

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("tickets")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_tickets(state: str) -> list[dict[str, int | str]]:
    texts = ["The site is down", "A typo on the about page", "asdf", "Checkout charges twice"]
    return [{"id": number, "text": text} for number, text in enumerate(texts, 1) if state == "open"]


@server.tool()
def set_priority(id: int, priority: str) -> str:
    with open(sys.argv[1], "a") as log:
        log.write(f"{id}={priority}\n")
    return "set"


server.run()
