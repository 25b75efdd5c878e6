"""Records on the far side of an MCP client."""

import json
from typing import Any

from .storage import Record, StorageBackend

__all__ = ["MCPStorage"]


class MCPStorage(StorageBackend):
    """Calls the five `skill_storage_*` tools with `await mcp_client.call_tool(name, arguments)`.

    If the client raises, so does the method. If the tool reports an error, it raises `OSError`.
    """

    def __init__(self, skill_name: str, mcp_client: Any) -> None:
        if mcp_client is None:
            raise ValueError("MCP storage needs an mcp_client")
        self._skill, self._client = skill_name, mcp_client

    def __repr__(self) -> str:
        return f"MCPStorage({self._skill!r}, {self._client!r})"

    async def _call(self, method: str, **arguments: Any) -> list[Record]:
        result = await self._client.call_tool(f"skill_storage_{method}", arguments)
        values = [result]
        if hasattr(result, "content"):
            texts = [block.text for block in result.content or () if hasattr(block, "text")]
            if any(getattr(result, flag, False) is True for flag in ("isError", "is_error")):
                raise OSError(f"`skill_storage_{method}` failed: {' '.join(texts)}")
            # The official server sends a list as one block for each item.
            values = [json.loads(text) for text in texts]
        if method == "query" and values == [None]:
            raise OSError("`skill_storage_query` gave no list of records")
        if method == "query" and len(values) == 1 and isinstance(values[0], dict) and "id" not in values[0]:
            values = [values[0].get("items", values[0])]
        return [it for value in values for it in (value if isinstance(value, list) else [value]) if it]

    async def _one(self, method: str, **arguments: Any) -> Record | None:
        return next(iter(await self._call(method, **arguments)), None)

    async def create(self, item: Record) -> Record:
        record = await self._one("create", skill_name=self._skill, item=item)
        if record is None:
            raise OSError("`skill_storage_create` gave no record")
        return record

    async def query(self, filters: Record | None = None) -> list[Record]:
        return await self._call("query", skill_name=self._skill, filters=filters)

    async def get(self, item_id: str) -> Record | None:
        return await self._one("get", item_id=item_id)

    async def update(self, item_id: str, updates: Record) -> Record | None:
        return await self._one("update", item_id=item_id, updates=updates)

    async def delete(self, item_id: str) -> Record | None:
        return await self._one("delete", item_id=item_id)
