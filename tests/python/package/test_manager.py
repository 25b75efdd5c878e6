import asyncio
import datetime
import json
import sqlite3
import traceback
from contextlib import closing
from types import SimpleNamespace

import pytest
from mcp import Client
from mcp.server import MCPServer
from openai import AsyncOpenAI
from skillfile import HandleSource, ResultStatus, Severity, Skill, SkillContext, SkillManager, SkillResult
from skillfile.core import executor, harness
from skillfile.io import MCPStorage, StorageBackend, load_config, load_configs_from_dir, resolve_extends
from skillfile.io.storage import MemoryStorage, SqliteStorage, get_default_factory
from skillfile.skills import ConfigDrivenSkill, subagent_skill
from skillfile.tools import ToolRegistry, builtin
from vendors import ScriptedModel, check_tools

TODO = {"todo.yaml": "name: todo\ntriggers: [todo]\nfields: [title, note]\nexamples: ['add {title} to my todo list']"}
LAMP = """
    def define(name):
        parameters = {"type": "object", "properties": {"level": {"type": "integer"}}, "required": ["level"]}
        return {"type": "function", "function": {"name": name, "description": "Dim it.", "parameters": parameters}}

    async def dim(arguments):
        return "x" * 600 if arguments["level"] else "off"

    async def DISPATCH(params, call):
        return {"status": "success", "reply": await call("lamp_dim", params), "metadata": params}

    open("loaded", "a").write("!")
    DEFINITIONS, EXECUTORS = [define("lamp_dim")], {"lamp_dim": dim}
"""


class Code(Skill):
    def __init__(self, work):
        self.work, self.unloaded = work, False

    def name(self):
        return "tides"

    def description(self):
        return "The sea. Triggers: ebb, high water"

    def parameters_schema(self):
        return {"type": "object"}

    async def execute(self, params, context):
        return await self.work()

    def on_unload(self):
        self.unloaded = True


def with_code(work):
    manager = SkillManager()
    manager.register_skill(Code(work))
    return manager


def run(manager, name, context=None, **params):
    return asyncio.run(manager.execute(name, params, context))


def titles(manager, context=None):
    return [item["title"] for item in run(manager, "todo", context, action="query").result.data["items"]]


def asking(model, **fields):
    return SkillContext(
        llm_client=AsyncOpenAI(base_url=f"{model.url}/v1", api_key="test-key"), llm_model="scripted", **fields
    )


def test_an_exception_keeps_its_traceback(caplog):
    async def moonless():
        raise KeyError("moon")

    result = run(with_code(moonless), "tides").result
    assert (result.status, result.metadata["error_type"]) == (ResultStatus.FAILED, "KeyError")
    assert traceback.extract_tb(result.exception.__traceback__)[-1].name == "moonless"
    assert caplog.records[-1].exc_info[1] is result.exception


def test_a_skill_that_gives_nothing_or_never_ends_fails(monkeypatch):
    monkeypatch.setattr(executor, "EXECUTE_TIMEOUT", 0.01)
    assert "must be a SkillResult" in run(with_code(lambda: asyncio.sleep(0)), "tides").result.reply
    assert run(with_code(lambda: asyncio.sleep(60)), "tides").result.metadata["error_type"] == "TimeoutError"


def test_a_code_skill_is_left_to_the_model_and_unloaded_when_replaced():
    manager = with_code(None)
    handled = asyncio.run(manager.handle("when is high water?"))
    assert (handled.source, handled.need_llm) == (HandleSource.LLM, True)
    first = manager.get_skill("tides")
    manager.register_skill(Code(None))
    assert first.unloaded


@pytest.mark.parametrize(("weight", "succeeds"), [(Severity.ERROR, False), (Severity.WARNING, True)])
def test_a_rule_that_raises_counts_with_its_severity(weight, succeeds):
    class Broken(harness.ValidationRule):
        name, phase, severity = "broken", "pre_execute", weight

        def validate(self, *_):
            raise OSError

    manager = with_code(lambda: asyncio.sleep(0, SkillResult(ResultStatus.SUCCESS, "noon")))
    manager.harness.add_rule(Broken())
    done = run(manager, "tides")
    assert (done.success, done.validation.score) == (succeeds, 0.5 * succeeds)
    assert [issue.rule_name for issue in done.validation.issues] == ["broken"]


def test_a_built_in_rule_works_alone():
    result = SkillResult(ResultStatus.SUCCESS, "rm -rf it")
    assert not harness.NoDangerousContentRule().validate(None, {}, result, None).passed
    assert harness.ResponseLengthRule().validate(None, {}, result, None).issues == []


def test_a_request_with_its_inputs_runs_and_similar_wording_is_a_miss(load):
    manager = load(
        TODO | {"w.yaml": "name: weather\ndescription: Forecast rain and sunshine for tomorrow\ntriggers: [meteo]"}
    )
    assert asyncio.run(manager.handle("add subprocess to my todo list")).execute_result.success
    assert titles(manager) == ["subprocess"]
    assert asyncio.run(manager.handle("forecast rain and sunshine for tomorrow")).source == HandleSource.NONE


def test_the_model_sees_the_whole_catalogue_and_a_rule_gets_the_text(load):
    manager = load(
        {f"{n}.yaml": f"name: s{n}\ntriggers: [t{n}]\nrules: [{{pattern: tea, response: green}}]" for n in range(15)}
    )
    with ScriptedModel("openai", ['"S14".']) as model:
        handled = asyncio.run(manager.handle("some tea", asking(model)))
    assert (handled.source, handled.execute_result.result.reply) == (HandleSource.LLM_INTENT, "green")


@pytest.mark.parametrize("vendor", ["openai", "anthropic", "gemini", "mcp"])
def test_tools_come_in_each_vendors_shape(load, vendor):
    check_tools(vendor, load(TODO).to_tool_definitions(vendor))


def test_a_script_loads_once_at_its_first_call_and_gets_real_objects(load, tmp_path):
    manager = load(
        {"SKILL.md": "---\nname: lamp\ndispatch: lamp\n---", "scripts/lamp.py": LAMP, "scripts/other.py": "exit()"}
    )
    manager.to_tool_definitions()
    assert not (tmp_path / "loaded").exists()
    assert [it.rule_name for it in run(manager, "lamp", action="fly").validation.issues] == ["dispatch_params"]
    today = datetime.date.today()
    result = run(manager, "lamp", action="dim", level="0", day=today).result
    assert (result.reply, result.metadata) == ("off", {"action": "dim", "level": 0, "day": today})
    assert (tmp_path / "loaded").read_text() == "!"


def test_a_script_that_exits_fails_its_skill_alone(load):
    manager = load({"SKILL.md": "---\nname: lamp\ndispatch: lamp\n---", "scripts/lamp.py": "raise SystemExit"})
    assert "exits" in run(manager, "lamp", action="dim").result.reply


def test_a_registered_group_serves_a_definition_from_code(monkeypatch):
    async def dispatch(params, call):
        return {"status": "success", "reply": await call("bell_ring", {"_timezone": "Mars"})}

    monkeypatch.setattr(builtin, "_registry", ToolRegistry())
    builtin.get_tool_registry().register(
        "bell", [{"function": {"name": "bell_ring"}}], {"bell_ring": lambda it: it["_timezone"]}, dispatch
    )
    skill, manager = ConfigDrivenSkill({"name": "door", "dispatch": "bell"}), SkillManager()
    manager.register_skill(skill)
    assert skill.parameters_schema()["properties"]["action"]["enum"] == ["ring"]
    assert run(manager, "door", action="ring").result.reply == "Asia/Shanghai"
    skill.set_preprocess(lambda params, context: (True, "asleep"))
    assert run(manager, "door", action="ring").result.reply == "asleep"


def test_a_subagent_uses_scripts_skills_and_history_through_the_official_client(load):
    agent = "name: butler\ntype: subagent\nbody: Serve.\ntools: [lamp, todo, get_current_time]"
    manager = load(TODO | {"butler.yaml": agent, "scripts/lamp.py": LAMP})
    calls = [("lamp_dim", {"level": 3}), ("todo", {"action": "create", "title": "bulbs"}), ("unlisted", {})]
    with ScriptedModel("openai", [calls, "Done.", "Again."]) as model:
        first = run(manager, "butler", asking(model, user_id="ana"), task="dim it").result
        assert (first.reply, first.metadata["turns"], model.tool_names()) == ("Done.", 2, ["lamp_dim", "todo"])
        assert model.results()[0][1] == "x" * 500
        run(manager, "butler", asking(model), task="more", history=first.metadata["messages"])
        assert [it["role"] for it in model.requests[-1].json["messages"]] == ["system", "user", "assistant", "user"]
    assert titles(manager, SkillContext(user_id="ana")) == ["bulbs"]


def test_cancelling_reaches_the_client_and_a_slow_one_uses_up_turns(load, monkeypatch):
    manager, asked, stopped = load({"a.yaml": "name: a\ntype: subagent"}), asyncio.Event(), []

    async def create(**_):
        asked.set()
        try:
            await asyncio.sleep(60)
        finally:
            stopped.append(True)

    context = SkillContext(llm_client=SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create))))

    async def cancel():
        task = asyncio.create_task(manager.execute("a", {"task": "x"}, context))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert (len(stopped), len(asyncio.all_tasks())) == (1, 1)

    asyncio.run(cancel())
    monkeypatch.setattr(subagent_skill, "LLM_CALL_TIMEOUT", 0.001)
    assert not run(manager, "a", context, task="x").success
    assert len(stopped) == 11


def test_a_custom_back_end_is_seeded_once_and_belongs_to_its_manager(load):
    class Shelf(StorageBackend):
        def __init__(self):
            self.rows = []

        async def create(self, item):
            self.rows.append(item | {"id": item["title"]})
            return self.rows[-1]

        async def query(self, filters=None):
            return self.rows

        async def get(self, item_id):
            return next((row for row in self.rows if row["id"] == item_id), None)

        async def delete(self, item_id):
            self.rows.remove(row := await self.get(item_id))
            return row

    shelf, files = Shelf(), {"t.yaml": "name: todo\nfields: [title, note]\nseed: [{title: tea}]"}
    default = get_default_factory()
    for _ in range(2):
        manager = load(files, storage_factory=lambda name: shelf)
        assert run(manager, "todo", action="update", title="tea", note="green").success
    assert shelf.rows == [{"id": "tea", "title": "tea", "note": "green"}]
    assert get_default_factory() is default


def test_storage_that_is_down_fails_the_call(load):
    async def call_tool(name, arguments):
        raise ConnectionError("unplugged")

    manager = load(TODO, storage_factory=lambda name: MCPStorage(name, SimpleNamespace(call_tool=call_tool)))
    assert "storage is unavailable: ConnectionError: unplugged" in run(manager, "todo", action="query").result.reply


def test_sqlite_takes_concurrent_writes_and_shares_its_file_with_sqlite3(load):
    manager = load(TODO, storage_factory=lambda name: SqliteStorage("data.db", name))

    async def add_many():
        await asyncio.gather(*(manager.execute("todo", {"action": "create", "title": "x"}) for _ in range(25)))

    for count in 25, 50:
        asyncio.run(add_many())
        with closing(sqlite3.connect("data.db")) as database:
            assert database.execute("SELECT count(*) FROM skill_items").fetchone() == (count,)


def test_values_come_back_exactly_or_are_refused():
    item = {"big": 10**30, "half": 0.5, "flags": [True, None], "text": "潮\0"}
    assert json.dumps(MemoryStorage().create_sync(item)) == json.dumps(item | {"id": "item_001"})
    with pytest.raises(TypeError, match="date"):
        MemoryStorage().create_sync({"day": datetime.date.today()})
    item["loop"] = item
    with pytest.raises(ValueError, match="holds itself"):
        MemoryStorage().create_sync(item)


def test_configs_are_read_as_dicts_and_faults_have_their_line(load, tmp_path):
    manager = load(
        {
            "a.md": "---\nname: a\nextends: b\ntags: [x]\n---\nHi",
            "b.yaml": "name: b\ntags: [y]\nsize: 2",
            "c.yaml": "name: c\nx: [oops",
        }
    )
    assert [(it.path, it.severity) for it in manager.diagnostics] == [(str(tmp_path / "skills/c.yaml"), "error")]
    merged = resolve_extends(load_config("skills/a.md"), load_configs_from_dir("skills")[1])
    assert (merged["tags"], merged["size"], merged["body"]) == (["x", "y"], 2, "Hi")
    with pytest.raises(ValueError, match=r"c\.yaml:\d"):
        load_config("skills/c.yaml")


def test_a_package_gives_its_skills_despite_a_broken_module(tmp_path, monkeypatch):
    (tmp_path / "harbour").mkdir()
    (tmp_path / "harbour/broken.py").write_text("1 / 0")
    (tmp_path / "harbour/sea.py").write_text("import test_manager as t\nclass Sea(t.Code):\n def __init__(self): pass")
    monkeypatch.syspath_prepend(tmp_path)
    assert [it.name for it in SkillManager(python_packages=["harbour", "absent"]).list_skills()] == ["tides"]


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("skill_dirs", lambda: SkillManager("skills")),
        ("storage_factory", lambda: SkillManager(storage_factory=3)),
        ("user_input", lambda: SkillManager().fast_match(None)),
        ("skill", lambda: SkillManager().register_skill(Code)),
        ("params", lambda: asyncio.run(SkillManager().execute("a", []))),
        ("context", lambda: asyncio.run(SkillManager().handle("a", {}))),
        ("format", lambda: SkillManager().to_tool_definitions("xml")),
    ],
)
def test_a_wrong_argument_is_named(argument, call):
    with pytest.raises((TypeError, ValueError), match=argument):
        call()


def test_skills_are_read_from_single_files(load):
    load({"a.md": "---\nname: a\nversion: 2\n---\nPlan trips.", "b.yaml": "name: b\ndefault: hi"})
    assert subagent_skill.SubagentSkill.from_file("skills/a.md").parameters_schema()["required"] == ["task"]
    assert asyncio.run(ConfigDrivenSkill.from_file("skills/b.yaml").execute({}, SkillContext())).reply == "hi"
    with pytest.raises(FileNotFoundError):
        ConfigDrivenSkill.from_file("skills/c.yaml")


def test_the_official_mcp_server_keeps_the_records(load):
    server, rows = MCPServer("device"), []

    @server.tool()
    def skill_storage_create(skill_name: str, item: dict) -> dict:
        rows.append(item | {"id": str(len(rows))})
        return rows[-1]

    @server.tool()
    def skill_storage_query(skill_name: str, filters: dict | None = None) -> list[dict]:
        return rows

    async def exercise():
        async with Client(server) as client:
            manager = load(TODO, storage_factory=lambda name: MCPStorage(name, client))
            for count in range(3):
                assert len((await manager.execute("todo", {"action": "query"})).result.data["items"]) == count
                assert (await manager.execute("todo", {"action": "create", "title": "x"})).success
            assert "unavailable" in (await manager.execute("todo", {"action": "delete", "title": "x"})).result.reply

    asyncio.run(exercise())


def test_tool_definitions_are_the_callers_own_and_follow_the_catalogue(load):
    manager = load(TODO)
    [tool] = manager.to_tool_definitions()
    tool["function"]["name"] = tool.pop("skill_type")
    manager.register_skill(Code(None))
    assert manager.to_tool_definitions() == [it.to_tool_definition() for it in manager.list_skills()]
    manager.to_tool_definitions()[1]["function"].clear()
    assert manager.to_tool_definitions()[1]["function"]["name"] == "tides"
    manager.unregister_skill("todo")
    assert len(manager.to_tool_definitions()) == 1


def test_a_config_may_hold_any_character():
    text = "a\x00\x7f\x85\x9f\u2028\ufeff\uffff😀b"
    assert ConfigDrivenSkill({"name": "a", "description": text}).description() == text


def test_awaiting_a_cancelled_task_is_the_skills_failure():
    async def work():
        task = asyncio.create_task(asyncio.sleep(1))
        task.cancel()
        await task

    assert isinstance(run(with_code(work), "tides").result.exception, asyncio.CancelledError)
