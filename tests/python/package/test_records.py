"""Records stay with their owner, and survive what interrupts a call."""

import asyncio
from types import SimpleNamespace

import pytest
from skillfile import SkillContext
from skillfile.io.storage import MemoryStorage, SqliteStorage, StorageBackend

TODO = {"todo.yaml": "name: todo\nfields: [title, note]"}
SEEDED = {"todo.yaml": "name: todo\nfields: [title, note]\nseed: [{title: a}, {title: b}]"}
NOTES = {
    "notes/SKILL.md": "---\nname: notes\ndescription: Notes.\ndispatch: notes\n---\n",
    "notes/scripts/notes.py": """
        DEFINITIONS = [{"type": "function", "function": {"name": "notes_use", "parameters": {"type": "object"}}}]
        EXECUTORS = {"notes_use": lambda arguments: arguments["_storage"]}

        async def DISPATCH(params, call):
            return {"status": "success", "reply": params["action"], "data": {"storage": await call("notes_use")}}
    """,
}


class Rows(StorageBackend):
    """It has no `update`, and awaits `before_create` with each item."""

    def __init__(self):
        self.rows, self.last, self.before_create = {}, 0, lambda item: asyncio.sleep(0)

    async def create(self, item):
        await self.before_create(item)
        self.last += 1
        return self.rows.setdefault(f"r{self.last}", item | {"id": f"r{self.last}"})

    async def query(self, filters=None):
        return list(self.rows.values())

    async def get(self, item_id):
        return self.rows.get(item_id)

    async def delete(self, item_id):
        return self.rows.pop(item_id, None)


async def call(manager, storage, name="todo", user="ana", **params):
    return (await manager.execute(name, params, SkillContext(user_id=user, storage_factory=lambda _: storage))).result


async def titles(manager, storage):
    return [item["title"] for item in (await call(manager, storage, action="query")).data["items"]]


async def cancel_in_create(storage, coroutine, is_due):
    reached = asyncio.Event()

    async def pause(item):
        if is_due(item) and not reached.is_set():
            reached.set()
            await asyncio.sleep(0.2)

    storage.before_create = pause
    task = asyncio.create_task(coroutine)
    await reached.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize("backend", [MemoryStorage, SqliteStorage, Rows])
def test_a_script_reaches_only_its_callers_records(load, backend):
    async def main(manager, storage):
        ana, bob, nobody = [
            (await call(manager, storage, "notes", user, action="use")).data["storage"] for user in ("ana", "bob", "")
        ]
        made = [await ana.create({"text": "a"}), ana.create_sync({"text": "b", "user_id": "bob"})]
        for other in bob, nobody:
            assert await other.query() == await other.query({"user_id": "ana"}) == []
            key = made[0]["id"]
            assert [await other.get(key), await other.update(key, {"text": "x"}), await other.delete(key)] == [None] * 3
        assert await ana.query() == made
        assert (await ana.update(made[0]["id"], {"text": "c"}))["text"] == "c"
        assert await ana.delete(made[1]["id"]) == made[1]

    asyncio.run(main(load(NOTES), backend()))


def test_the_default_update_loses_no_record(load):
    async def refuse(item):
        if item["note"] == "bad":
            raise KeyError("full")

    async def main(manager, storage):
        await call(manager, storage, action="create", title="tea")
        await cancel_in_create(storage, call(manager, storage, action="update", title="tea", note="green"), bool)
        storage.before_create = refuse
        failed = await call(manager, storage, action="update", title="tea", note="bad")
        assert isinstance(failed.exception, KeyError)
        assert [row["note"] for row in storage.rows.values()] == ["green"]

    asyncio.run(main(load(TODO), Rows()))


@pytest.mark.parametrize("title", ["a", "b"])
def test_cancelled_seeding_is_finished_by_the_next_call(load, title):
    async def main(manager, storage):
        await cancel_in_create(storage, titles(manager, storage), lambda item: item["title"] == title)
        assert await titles(manager, storage) == ["a", "b"]

    asyncio.run(main(load(SEEDED), Rows()))


@pytest.mark.parametrize("backend", [MemoryStorage, Rows])
def test_each_store_is_seeded_once(load, backend):
    async def main(manager):
        for storage in backend(), backend():
            assert await asyncio.gather(titles(manager, storage), titles(manager, storage)) == [["a", "b"]] * 2
            for title in "ab":
                await call(manager, storage, action="delete", title=title)
            assert await titles(manager, storage) == []

    asyncio.run(main(load(SEEDED)))


@pytest.mark.parametrize("backend", [MemoryStorage, SqliteStorage])
def test_seeds_keep_their_types_and_are_found_by_text(load, backend):
    manager = load({"t.yaml": "name: todo\nfields: [n]\nseed: [{n: 2, done: false, a: 010, b: no, c: '3'}, {n: 5}]"})
    (found,) = asyncio.run(call(manager, backend(), action="query", n="2")).data["items"]
    assert repr([found[key] for key in ("n", "done", "a", "b", "c")]) == "[2, False, '010', 'no', '3']"


def test_what_would_be_confused_is_refused(load):
    with pytest.raises(ValueError, match="one in JSON"):
        MemoryStorage().create_sync({"k": {1: "a", "1": "b"}})
    manager = load(TODO)
    assert "surrogate" in asyncio.run(call(manager, Rows(), user="u\udc80", action="query")).reply
    assert "there is no skill" in asyncio.run(manager.execute("\ud800")).result.reply
    for value in float("nan"), b"x", object(), SimpleNamespace():
        assert "full_params_schema" in asyncio.run(call(manager, Rows(), action="create", title=value)).reply


def test_only_the_harness_asks_for_a_known_action(load):
    loose, strict = load(NOTES | SEEDED, enable_harness=False), load({})
    assert asyncio.run(call(loose, Rows(), "notes", action="other")).reply == "other"
    assert len(asyncio.run(call(loose, Rows())).data["items"]) == 2
    assert "dispatch_params" in asyncio.run(call(strict, Rows(), "notes", action="other")).reply
    assert "required_params" in asyncio.run(call(strict, Rows())).reply
