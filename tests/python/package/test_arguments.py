"""What callers pass, and what a model's JSON becomes."""

import asyncio
import datetime
from dataclasses import dataclass
from enum import Enum
from types import SimpleNamespace
from typing import Literal, NamedTuple, NewType, NotRequired, TypedDict

import pytest
from skillfile import ResultStatus, Runtime, SkillManager, SkillResult, dns_skills, monitoring_skills
from skillfile._functions import Function
from skillfile.core.harness import Harness, RequiredParamsRule, ResponseLengthRule
from skillfile.io import load_config, load_configs_from_dir
from skillfile.io.storage import SqliteStorage
from skillfile.skills import ConfigDrivenSkill, SubagentSkill


class Colour(Enum):
    RED = "red"


class Order(TypedDict):
    count: "NotRequired[int]"


class Point(NamedTuple):
    x: int
    y: int = 0


@dataclass
class Cat:
    lives: int


@dataclass
class Dog:
    tricks: list[str]


@pytest.mark.parametrize(
    ("hint", "given", "wanted"),
    [
        (int | None, 3.0, 3),
        (float | None, 3, 3.0),
        (int | float, 2.5, 2.5),
        (int | bool, True, True),
        (Literal[1, 2], 1.0, 1),
        (Literal[Colour.RED], "red", Colour.RED),
        (Colour | str, "blue", "blue"),
        (datetime.date | str, "soon", "soon"),
        (datetime.date | str, "2030-01-02", datetime.date(2030, 1, 2)),
        (Cat | Dog, {"tricks": []}, Dog([])),
        (NewType("Count", int), 3.0, 3),
        (Order, {}, {}),
        (Point, {"x": 1}, Point(1)),
        (dict[int, Colour], {"1": "red"}, {1: Colour.RED}),
    ],
)
def test_a_function_gets_the_type_that_it_hints(hint, given, wanted):
    def echo(value: hint):
        return value

    function = Function(echo)
    function.check({"value": given})
    assert repr(function.call({"value": given})) == repr(wanted)


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("python_packages", lambda: SkillManager(python_packages=[3])),
        ("name", lambda: SkillManager().get_skill([])),
        ("format", lambda: SkillManager().to_tool_definitions(3)),
        ("source_file", lambda: ConfigDrivenSkill({"name": "a"}, 3)),
        ("fn", lambda: ConfigDrivenSkill({"name": "a"}).set_preprocess(3)),
        ("path", lambda: ConfigDrivenSkill.from_file(None)),
        ("path", lambda: load_config(3)),
        ("config_dir", lambda: load_configs_from_dir(3)),
        ("rule", lambda: Harness().add_rule(RequiredParamsRule)),
        ("base_url", lambda: dns_skills.configure(base_url=3)),
        ("resolvers", lambda: dns_skills.configure(resolvers=[3])),
        ("ca_file", lambda: monitoring_skills.configure(ca_file=3)),
        ("deny", lambda: Runtime("home").confirm("run", deny=True)),
        ("dry_run", lambda: Runtime("home").run("a", dry_run="no")),
    ],
)
def test_a_wrong_argument_is_named(argument, call):
    with pytest.raises(TypeError, match=f"{argument} must be"):
        call()


def test_a_factory_that_returns_nothing_is_refused(load):
    with pytest.raises(TypeError, match="storage_factory"):
        load({"todo.yaml": "name: todo\nfields: [title]"}, storage_factory=lambda name: None)


def test_sqlite_in_memory_writes_no_file(tmp_path):
    storage = SqliteStorage(":memory:")
    storage.create_sync({"a": 1})
    assert asyncio.run(storage.query()) == [{"a": 1, "id": "item_001"}]
    assert list(tmp_path.iterdir()) == []


def test_what_would_be_ignored_is_refused():
    with pytest.raises(TypeError, match="MAX_LENGTH"):
        type("Short", (ResponseLengthRule,), {"MAX_LENGTH": 10})
    with pytest.raises(ValueError, match="SubagentSkill"):
        ConfigDrivenSkill({"name": "a", "type": "subagent"})


def test_a_subclass_can_preprocess():
    class Closed(SubagentSkill):
        async def preprocess(self, params, context):
            return True, "We are closed."

    assert asyncio.run(Closed({"name": "shop"}).execute({"task": "Buy."}, None)).reply == "We are closed."


def test_a_rule_asks_a_skill_only_for_what_it_reads():
    skill = SimpleNamespace(parameters_schema=lambda: {"required": ["a"]})
    assert not RequiredParamsRule().validate(skill, {}, None, None).passed
    assert ResponseLengthRule().validate(object(), {}, SkillResult(ResultStatus.SUCCESS, "x" * 2001), None).score == 0.5
