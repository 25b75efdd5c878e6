"""`route` and `handle`. The requests here are model-labelled."""

import json
import shutil

import pytest
from mocks import ollama
from support import EXAMPLES

RESTART = [
    "Description: Restarts a service.",
    "Vars: SERVICE",
    "Example: restart the {SERVICE} service",
    "Autonomous: true",
]


@pytest.fixture
def shop(home):
    shutil.copytree(EXAMPLES / "definitions", home.path / "skills")
    home.set(FS_ALLOWLIST=home.files)
    home.install("weather", 'emit(text="Mild in ${CITY}")', headers=["Vars: CITY", "Keywords: weather in {CITY}, 天气"])
    home.install("restart", f'file_write(path="{home.files}/${{SERVICE}}", content="x")', headers=RESTART)
    home.install("commits", 'emit(text="x")', headers=["Keywords: git"])
    return home


def test_a_line_of_json_for_each_request_and_nothing_runs(shop):
    requests = [
        "Weather in São Paulo, please!",
        "is this legitimate",
        "",
        "帮我查天气",
        "ＧＩＴ log",
        "restart the web service",
    ]
    printed = shop.cli("route", "-", stdin="\ufeff" + "\r\n".join(requests)).stdout
    results = [json.loads(line) for line in printed.splitlines()]
    assert [it["skill"] for it in results] == ["weather", None, None, "weather", "commits", "restart"]
    assert all({"skill", "method", "score", "inputs", "candidates"} <= it.keys() and it["reason"] for it in results)
    assert (results[0]["inputs"], results[3]["missing"]) == ({"CITY": "São Paulo"}, ["CITY"])
    assert shop.fires("restart") == []


def test_nothing_runs_with_an_input_missing_nor_a_change_on_a_guess(shop):
    for request, skill in [
        ("帮我查天气", "weather"),
        ("the web service needs restarting", "restart"),
        ("restart the web service but not now", "restart"),
        ("don't restart the web service", None),
        ("what is the capital of Peru", None),
    ]:
        held = shop.handle(request, status=1)
        assert (held["skill"], held["executed"]) == (skill, False), request
    assert list(shop.files.iterdir()) == []
    assert shop.handle("Please restart the web service.")["executed"]
    assert [file.name for file in shop.files.iterdir()] == ["web"]
    guessed = shop.handle("at what time do you open tomorrow")
    assert (guessed["method"], guessed["result"]["outputs"]["text"]) == (
        "similarity",
        "Monday to Saturday, from nine to six.",
    )


def test_a_parent_changes_things_if_its_child_does(shop):
    shop.install(
        "cycle", 'execute_skill(name="restart", SERVICE="db")', headers=["Example: bounce the whole database cluster"]
    )
    assert shop.handle("bounce whole database cluster now", status=1)["skill"] == "cycle"
    assert list(shop.files.iterdir()) == []


def test_a_crud_request_is_served_when_it_is_whole(shop):
    shop.cli("handle", "add oat milk to my shopping list")
    assert shop.handle("the shopping", status=1)["missing"] == ["action"]
    assert shop.handle("clear my shopping list", status=1)["missing"] == ["item"]
    assert shop.cli("handle", "show my shopping list").stdout.endswith("- oat milk\n")
    shop.cli("handle", "remove oat milk from my shopping list")
    assert "no records" in shop.cli("handle", "show my shopping list").stdout


def items(home):
    return [it["item"] for it in home.execute("shopping", action="query")["final_vars"]["items"]]


def test_a_change_needs_a_plain_order_and_a_look_up_does_not(shop):
    write = f'file_write(path="{shop.files}/${{UNIT}}", content="x")'
    shop.install("s1", write, headers=["Vars: UNIT", "Keywords: bounce {UNIT}, 重启{UNIT}", "Autonomous: true"])
    for request in ["is it safe to bounce nginx?", "禁止重启nginx", "bounce nginx at 5pm", "bounce it"]:
        held = shop.handle(request, status=1)
        assert (held["skill"], held["guess"], held["executed"]) == ("s1", True, False), request
    for request in ["I need you to bounce web now", "帮我重启一下db吧"]:
        assert not shop.handle(request)["guess"]
    assert sorted(file.name for file in shop.files.iterdir()) == ["db", "web"]
    assert not shop.handle("who knows the weather in Oslo")["guess"]


def test_records_change_only_as_asked(shop):
    shop.cli("handle", "I want to add Milk to my shopping list")
    shop.cli("handle", "add e to my shopping list")
    for request in [
        "is it ok to remove Milk from my shopping list?",
        "remind me to remove Milk from my shopping list next week",
        "put eggs on my shopping list",
        "take Milk off my shopping list",
        "chuck eggs on my shopping list",
    ]:
        assert not shop.handle(request, status=1)["executed"], request
    assert "reboot the router" in shop.handle("add tea to my shopping list and reboot the router", status=1)["held"]
    assert shop.handle("my shopping list, please")["inputs"] == {"action": "query"}
    assert items(shop) == ["Milk", "e"]
    assert shop.cli("handle", "remove milk from my shopping list").stdout.endswith(": Milk\n")
    shop.cli("handle", "remove e from my shopping list")
    for item in ("Tea", "TEA"):
        shop.execute("shopping", action="create", item=item)
    shop.cli("handle", "remove tea from my shopping list", status=1)
    assert items(shop) == ["Tea", "TEA"]


def test_a_template_with_no_other_verb_creates(home):
    triggers = ["remind me to {item}", "把{item}加到购物清单", "recuérdame {item}", "when is {item} off"]
    home.define("s.json", {"name": "shopping", "fields": ["item"], "triggers": triggers})
    for request in ["remind me to call mum tomorrow", "把牛奶加到购物清单", "recuérdame pagar", "when is pagar off"]:
        home.cli("handle", request)
    assert items(home) == ["call mum tomorrow", "牛奶", "pagar"]


def test_handle_says_what_it_guessed_left_undone_or_may_not_run(shop):
    shop.install("s1", 'emit(text="${UNIT} is up")', headers=["Vars: UNIT", "Example: Is {UNIT} up in region eu"])
    assert '"eu"' in shop.handle("Is redis up in region us", status=1)["held"]
    assert "on a guess" in shop.cli("handle", "is redis up in the eu region").stderr
    assert "guess" not in shop.cli("handle", "is redis up in region eu").stderr
    half = shop.cli("handle", "weather in Oslo and reboot the router")
    assert (half.stdout, "reboot the router" in half.stderr) == ("Mild in Oslo\n", True)
    shop.define("g.yaml", "# Status: Draft\nname: greeting\ntriggers: [hola]\ndefault: Hola\n")
    assert "`greeting` matches it, but may not run: it is a Draft" in shop.handle("hola", status=1)["held"]


@pytest.mark.parametrize("text", ["add tea to my shopping list and reboot the router", "Is redis up in region us"])
def test_the_default_agent_gets_a_request_with_a_second_command_or_a_replaced_word(shop, mock, text):
    shop.install("s1", 'emit(text="${UNIT} is up")', headers=["Vars: UNIT", "Example: Is {UNIT} up in region eu"])
    shop.define("helper.json", {"name": "helper", "type": "subagent"})
    shop.set(DEFAULT_AGENT="helper")
    shop.wire(substrate={"local_model": {"type": "ollama", "config": {"defaultModelTag": "m", "baseUrl": mock.url}}})
    mock.answer = lambda request: ollama("On it.")
    result = shop.handle(text)["result"]
    assert (result["skill_name"], result["outputs"]["text"]) == ("helper", "On it.")
    assert mock.requests[-1].json["messages"][-1]["content"] == text
    assert (shop.fires("s1"), items(shop)) == ([], [])


def test_a_slot_that_names_no_input_is_an_error_and_loses_nothing(home):
    home.define("c.yaml", "name: contacts\nfields: [name, phone]\nexamples:\n  - add {name} with phone {number}\n")
    linted = home.cli("lint", status=1)
    assert "`{number}`" in linted.stdout + linted.stderr
    assert "555" in home.handle("add Ana with phone 555", status=1)["held"]


def test_the_model_is_asked_last_about_a_few_and_its_choice_is_a_guess(shop, mock):
    for number in range(40):
        shop.define(
            f"t{number}.json", {"name": f"topic{number}", "description": f"All about the town called t{number}."}
        )
    shop.install(
        "reload",
        'emit(text="x")',
        headers=["Description: Reloads a service.", "Example: reload the {SERVICE} service", "Vars: SERVICE"],
    )
    shop.wire(substrate={"local_model": {"type": "ollama", "config": {"defaultModelTag": "m", "baseUrl": mock.url}}})
    assert shop.route("weather in Oslo")["method"] != "model"
    assert shop.route("a service", "--no-model")["skill"] is None
    assert mock.requests == []
    mock.answer = lambda request: ollama('"Restart".')
    held = shop.handle("a service", status=1)
    assert (held["skill"], held["method"], held["executed"]) == ("restart", "model", False)
    assert mock.requests[0].json["messages"][0]["content"].count("\n- ") <= 8
    for answer in (ollama("none"), ollama("weather"), (500, {"error": "down"})):
        mock.answer = lambda request, answer=answer: answer
        assert shop.route("a service")["skill"] is None
    assert "down" in shop.route("a service")["reason"]


def test_embeddings_find_what_shares_no_word_and_are_kept(shop, mock):
    topics = [
        ("open", "close", "hours", "shutters"),
        ("shopping",),
        ("remind",),
        ("weather",),
        ("restart",),
        ("git", "commits"),
    ]

    def embed(request):
        texts = request.json["input"]
        vectors = [[float(any(word in text for word in topic)) for topic in topics] + [0.1] for text in texts]
        return 200, {"data": [{"index": index, "embedding": it} for index, it in enumerate(vectors)]}

    mock.answer = embed
    shop.wire(substrate={"embeddings": {"type": "openai", "config": {"defaultModelTag": "e", "baseUrl": mock.url}}})
    assert shop.route("shutters up?", "--no-model")["skill"] is None
    routed = shop.route("shutters up?")
    assert (routed["skill"], routed["method"]) == ("opening-hours", "embedding")
    mock.requests.clear()
    assert shop.route("shutters up?") == routed
    assert [it.json["input"] for it in mock.requests] == [["shutters up?"]]
    mock.answer = lambda request: (400, {"error": {"message": "no such model"}})
    assert "no such model" in shop.route("shutters up?")["reason"]
