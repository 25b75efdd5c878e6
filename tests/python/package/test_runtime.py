import asyncio
import threading

import pytest
from skillfile import Runtime, SkillfileError


def script(*ops):
    body = "".join(f"    {op}\n" for op in ops)
    return f"# Skill: job\n# Description: Use to test.\n# Vars: SKU=A1\n\nmain:\n{body}\ndefault: main\n"


def install(runtime, *ops):
    runtime.write("job", script(*ops), overwrite=True)
    runtime.approve("job", runtime.review("job")["hash"])


@pytest.fixture
def runtime(tmp_path):
    with Runtime(tmp_path / "home") as opened:
        yield opened


def stock(sku: str, shelves: int = 1) -> dict:
    return {"left": 7 * shelves, "sku": sku}


def test_a_skill_calls_a_function_only_once_it_is_approved(runtime):
    runtime.register("shop", [stock])
    source = script('$ shop.stock sku="${SKU}" shelves=2 -> S', 'emit(text="${S.left} of ${S.sku}")')
    assert [it for it in runtime.lint(source) if it["severity"] == "error"] == []
    runtime.write("job", source)
    assert not runtime.run("job").ok
    assert runtime.run("job", dry_run=True).ok
    with pytest.raises(SkillfileError, match="hash"):
        runtime.approve("job", "0" * 64)
    runtime.approve("job", runtime.review("job")["hash"])
    run = runtime.run("job", {"SKU": "B2"})
    assert (run.ok, run.transcript) == (True, ["14 of B2"])
    assert len(runtime.record(run.id)["ops"]) == 1
    assert [(it["name"], it["status"]) for it in runtime.skills()] == [("job", "Approved")]


@pytest.mark.parametrize("value", ["12", "[1]", 12, None, [1], {"result": 1}, {"only": "x"}, True])
def test_a_result_keeps_its_type(runtime, value):
    def give():
        return value

    runtime.register("py", [give])
    runtime.write("job", script("$ py.give -> V").replace("# Vars:", "# Returns: V\n# Vars:"))
    runtime.approve("job", runtime.review("job")["hash"])
    assert runtime.run("job").variables == {"V": value}


def test_arguments_that_do_not_fit_never_reach_the_function(runtime):
    runtime.register("shop", [stock])
    install(runtime, '$ shop.stock sku="a" shelves=${SKU}')
    assert "shelves" in runtime.run("job", {"SKU": 2.5}).errors[0]["message"]


def test_a_mutating_function_needs_the_skills_word(runtime):
    runtime.register("shop", [stock], mutating=["stock"])
    install(runtime, '$ shop.stock sku="a"')
    assert [error["class"] for error in runtime.run("job").errors] == ["UnconfirmedMutationError"]


def test_an_exception_and_a_timeout_fail_the_op(runtime, caplog):
    released = threading.Event()

    def broken():
        raise KeyError("shelf")

    def slow():
        released.wait()

    runtime.register("py", [broken, slow])
    install(runtime, "$ py.broken")
    assert "KeyError: 'shelf'" in runtime.run("job").errors[0]["message"]
    assert "in broken" in caplog.text
    install(runtime, "$ py.slow timeout=0.05")
    assert runtime.run("job").errors[0]["class"] == "OpTimeoutError"
    released.set()


def test_cancelling_a_run_cancels_its_function(runtime):
    called, stopped = asyncio.Event(), []

    async def slow():
        called.set()
        try:
            await asyncio.sleep(60)
        finally:
            stopped.append(True)

    async def cancel():
        task = asyncio.create_task(runtime.arun("job"))
        await called.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert stopped

    runtime.register("py", [slow])
    install(runtime, "$ py.slow")
    asyncio.run(cancel())


def test_a_run_goes_on_after_its_question(runtime):
    runtime.register("shop", [stock])
    install(runtime, 'confirm(message="Count?")', '$ shop.stock sku="a" -> S', 'emit(text="${S.left}")')
    run = runtime.run("job")
    assert (run.ok, run.question) == (False, "Count?")
    assert runtime.confirm(run.id).transcript == ["7"]
    assert not runtime.confirm(runtime.run("job").id, deny="no").ok
    runtime.close()
    with pytest.raises(SkillfileError, match="closed"):
        runtime.skills()


def test_a_run_that_is_under_way_outlasts_close():
    async def leave():
        runtime.close()
        return "gone"

    runtime = Runtime("home")
    runtime.register("door", [leave])
    runtime.write("go", "# Skill: go\n\nmain:\n    $ door.leave -> R\n\ndefault: main\n")
    runtime.approve("go", runtime.review("go")["hash"])
    run = runtime.run("go")
    with pytest.raises(SkillfileError, match="closed"):
        runtime.skills()
    with Runtime("home") as again:
        assert (run.ok, len(again.record(run.id)["ops"])) == (True, 1)
