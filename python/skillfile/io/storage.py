"""Where CRUD skills and scripts keep their records."""

import asyncio
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from enum import StrEnum
from typing import Any

from .._jobs import SideLoop, drive, wait
from .._native import Job, Store
from .._values import logger, require, require_callable, require_path, wrong_type

__all__ = [
    "MemoryStorage",
    "SqliteStorage",
    "StorageBackend",
    "StorageFactory",
    "StorageType",
    "create_storage",
    "get_default_factory",
    "set_default_factory",
]

Record = dict[str, Any]
# How long a cancelled update is waited for. After that it goes on in the background.
_GRACE_SECONDS = 5
_replacing: set[asyncio.Task[Record]] = set()


class StorageType(StrEnum):
    """The built-in back ends."""

    MEMORY = "memory"
    SQLITE = "sqlite"
    MCP = "mcp"


class StorageBackend(ABC):
    """One skill's records, each with an `id`. It need know nothing of users."""

    @abstractmethod
    async def create(self, item: Record) -> Record:
        """Store the item, and give it with its new id."""

    @abstractmethod
    async def query(self, filters: Record | None = None) -> list[Record]:
        """The records that equal `filters` in each of its keys, the oldest first."""

    @abstractmethod
    async def get(self, item_id: str) -> Record | None:
        """The record, if there is one."""

    @abstractmethod
    async def delete(self, item_id: str) -> Record | None:
        """Remove the record, and give it as it was."""

    async def update(self, item_id: str, updates: Record) -> Record | None:
        """Change the record, and give it as it is then. Unless this is overridden, it is deleted and created anew."""
        record = await self.get(item_id)
        if not record:
            return None
        task = asyncio.create_task(_replace(self, item_id, dict(record), record | updates))
        _replacing.add(task)
        task.add_done_callback(_replacing.discard)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.wait([task], timeout=_GRACE_SECONDS)
            raise

    def create_sync(self, item: Record) -> Record:
        """`create` for code that blocks."""
        with closing(SideLoop()) as loop:
            return loop.run(self.create(item))


async def _replace(backend: StorageBackend, item_id: str, old: Record, new: Record) -> Record:
    await backend.delete(item_id)
    try:
        return await backend.create(new)
    except BaseException:
        try:
            await backend.create(old)
        except Exception:
            logger.exception("an update failed, and this record could not be put back: %r", old)
        raise


class _CoreStorage(StorageBackend):
    @abstractmethod
    def _store(self) -> Store: ...

    def _job(self, method: str, item_id: str = "", argument: str = "", fields: Record | None = None) -> Job:
        if argument:
            require(argument, fields, dict)
        return self._store().call(method, str(item_id), fields)

    async def _one(self, job: Job) -> Record | None:
        record: Record | None = await drive(job, {})
        return record

    async def create(self, item: Record) -> Record:
        return dict(await drive(self._job("create", "", "item", item), {}))

    async def query(self, filters: Record | None = None) -> list[Record]:
        return list(await drive(self._job("query", "", "filters", filters or {}), {}))

    async def get(self, item_id: str) -> Record | None:
        return await self._one(self._job("get", item_id))

    async def delete(self, item_id: str) -> Record | None:
        return await self._one(self._job("delete", item_id))

    async def update(self, item_id: str, updates: Record) -> Record | None:
        return await self._one(self._job("update", item_id, "updates", updates))

    def create_sync(self, item: Record) -> Record:
        return dict(wait(self._job("create", "", "item", item), {}))


class MemoryStorage(_CoreStorage):
    """Records that are gone when it is. They hold what JSON can, and are given out as copies."""

    def __init__(self, id_prefix: str = "item") -> None:
        require("id_prefix", id_prefix, str)
        self._prefix, self._memory = id_prefix, Store.memory().with_prefix(id_prefix)

    def __repr__(self) -> str:
        return f"MemoryStorage({self._prefix!r})"

    def _store(self) -> Store:
        return self._memory


# Skills that share a file share a connection. The key tells a forked child and a replaced file apart.
_databases: weakref.WeakValueDictionary[tuple[int, str, int], Store] = weakref.WeakValueDictionary()


class SqliteStorage(_CoreStorage):
    """Records in an SQLite file, which skills and processes may share. A write is on disk when it ends."""

    def __init__(self, db_path: str | os.PathLike[str] = "skill_data.db", id_prefix: str = "item") -> None:
        require("id_prefix", id_prefix, str)
        require_path("db_path", db_path)
        self._memory = Store.memory() if db_path == ":memory:" else None
        self._path, self._prefix = ":memory:" if self._memory else os.path.abspath(db_path), id_prefix
        self._store()

    def __repr__(self) -> str:
        return f"SqliteStorage({self._path!r}, {self._prefix!r})"

    def _identity(self) -> tuple[int, str, int]:
        return os.getpid(), self._path, os.stat(self._path).st_ino

    def _store(self) -> Store:
        if self._memory:
            return self._memory.with_prefix(self._prefix)
        database = _databases.get(self._identity()) if os.path.exists(self._path) else None
        if database is None:
            database = Store.sqlite(self._path)
            _databases[self._identity()] = database
        self._database = database
        return database.with_prefix(self._prefix)


def core_store(backend: StorageBackend) -> Store | None:
    """What the core can use in the back end's place. A subclass may do more, so it is always asked itself."""
    return (
        backend._store()
        if type(backend) in (MemoryStorage, SqliteStorage) and isinstance(backend, _CoreStorage)
        else None
    )


StorageFactory = Callable[[str], StorageBackend]
_default_factory: StorageFactory = MemoryStorage


def storage_from(factory: StorageFactory, prefix: str) -> StorageBackend:
    """A factory that forgets to return must not leave the records in memory unnoticed."""
    storage = factory(prefix)
    if not hasattr(storage, "query") or isinstance(storage, type):
        raise wrong_type("the result of storage_factory", "a StorageBackend", storage)
    return storage


def get_default_factory() -> StorageFactory:
    """That of each manager which is not given one."""
    return _default_factory


def set_default_factory(factory: StorageFactory) -> None:
    """For the managers made from now on. It is called with a CRUD skill's `prefix`, which is its name by default."""
    global _default_factory
    require_callable("factory", factory)
    _default_factory = factory


def create_storage(
    backend: StorageType = StorageType.MEMORY,
    *,
    prefix: str = "item",
    db_path: str | os.PathLike[str] = "skill_data.db",
    mcp_client: Any = None,
) -> StorageBackend:
    """A built-in back end. Ids are `prefix` with a number, unless an MCP server makes them."""
    from .mcp_storage import MCPStorage

    match backend:
        case StorageType.MEMORY:
            return MemoryStorage(prefix)
        case StorageType.SQLITE:
            return SqliteStorage(db_path, prefix)
        case StorageType.MCP:
            return MCPStorage(prefix, mcp_client)
    raise ValueError(f"backend must be memory, sqlite or mcp, not {backend!r}")
