"""Keeps records on the official MCP SDK, behind the five tools that skillify names."""

import json

from mcp.server import MCPServer

server, records = MCPServer("records"), {}


@server.tool()
def skill_storage_create(skill_name: str, item: dict) -> str:
    key = f"far-{skill_name}-{len(records)}"
    records[key] = item | {"id": key}
    return json.dumps(records[key])


@server.tool()
def skill_storage_query(skill_name: str, filters: dict) -> str:
    own = (it for key, it in records.items() if it and key.startswith(f"far-{skill_name}-"))
    return json.dumps([it for it in own if filters.items() <= it.items()])


@server.tool()
def skill_storage_update(item_id: str, updates: dict) -> str:
    records[item_id] |= updates
    return json.dumps(records[item_id])


@server.tool()
def skill_storage_delete(item_id: str) -> str:
    record, records[item_id] = records[item_id], None
    return json.dumps(record)


server.run()
