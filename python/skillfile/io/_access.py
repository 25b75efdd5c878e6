"""How the core reaches a back end, for a CRUD skill or for a script."""

import weakref
from typing import Any

from .._jobs import drive, settled, wait
from .._native import Definition, Job, Seeded
from .._values import require
from .mcp_storage import MCPStorage
from .storage import Record, SqliteStorage, StorageBackend, core_store

# By the id of what keeps the records, which need not be hashable, and then by prefix.
_seeded: dict[int, dict[str, Seeded]] = {}


def seeded_of(backend: Any, prefix: str) -> Seeded | None:
    """Who has had the seeds there. None if there is no telling how long the back end lives."""
    keeper = backend
    if type(backend) is MCPStorage:
        keeper, prefix = backend._client, backend._skill
    elif type(backend) is SqliteStorage:
        keeper, prefix = backend._memory or backend._database, backend._prefix
    if id(keeper) not in _seeded:
        try:
            weakref.finalize(keeper, _seeded.pop, id(keeper), None)
        except TypeError:
            return None
    return _seeded.setdefault(id(keeper), {}).setdefault(prefix, Seeded())


class BackendCalls:
    """Answers one job's requests for records, and keeps what the back end raises."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.raised: Exception | None = None

    async def serve(self, method: str, arguments: list[Any]) -> Any:
        try:
            return await settled(getattr(self.backend, method)(*arguments))
        except Exception as error:
            self.raised = error
            raise

    def create_sync(self, _method: str, arguments: list[Any]) -> Any:
        try:
            return self.backend.create_sync(*arguments)
        except Exception as error:
            self.raised = error
            raise


class OwnStorage(StorageBackend):
    """A script's `_storage`. The core lets it reach only the records of one user."""

    def __init__(self, backend: Any, definition: Definition, user_id: str) -> None:
        self._backend, self._definition, self._user = backend, definition, user_id

    def __repr__(self) -> str:
        return f"<the records of {self._user!r} in {self._backend!r}>"

    def _job(self, method: str, *arguments: Any) -> Job:
        return self._definition.serve(method, arguments, {"user_id": self._user}, core_store(self._backend))

    async def _call(self, method: str, *arguments: Any) -> Any:
        calls = BackendCalls(self._backend)
        try:
            return await drive(self._job(method, *arguments), {"storage": calls.serve})
        except OSError as error:
            failure = calls.raised or error
        raise failure

    async def create(self, item: Record) -> Record:
        require("item", item, dict)
        return dict(await self._call("create", item))

    async def query(self, filters: Record | None = None) -> list[Record]:
        require("filters", filters or {}, dict)
        return list(await self._call("query", filters))

    async def get(self, item_id: str) -> Record | None:
        return await self._call("get", item_id) or None

    async def delete(self, item_id: str) -> Record | None:
        return await self._call("delete", item_id) or None

    async def update(self, item_id: str, updates: Record) -> Record | None:
        require("updates", updates, dict)
        return await self._call("update", item_id, updates) or None

    def create_sync(self, item: Record) -> Record:
        require("item", item, dict)
        calls = BackendCalls(self._backend)
        try:
            return dict(wait(self._job("create", item), {"storage": calls.create_sync}))
        except OSError as error:
            failure = calls.raised or error
        raise failure
