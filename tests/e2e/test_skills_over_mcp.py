"""Skills as tools of their own, the router's tools, and the skills extension, with the official client."""

import asyncio

import pytest
from mcp import MCPError
from mcp.extensions.skills.client import SkillsClient
from support import classes, request
from test_agent import connect
from test_protocol import META, MODERN

PAGE = "---\r\nname: pdf\r\ndescription: Fills forms.\r\nmetadata:\r\n  draft: 'no'\r\n---\r\nSee the guide.\r\n"
FILES = {"references/guía #1.md": "\ufeffPaso uno\r\n".encode(), "assets/logo.png": b"\x89PNG\0\xff", "empty": b""}

everywhere = pytest.mark.parametrize(
    ("transport", "mode"), [(transport, mode) for transport in ("http", "stdio") for mode in ("auto", "legacy")]
)


def knowledge(home, name, keys="description: Tells things."):
    home.define(f"{name}/SKILL.md", f"---\nname: {name}\n{keys}\n---\nThe body of {name}.\n")


def with_client(home, work, transport="http", mode="auto"):
    async def session():
        async with connect(home, transport, mode) as client:
            await work(client)

    asyncio.run(session())


def modern(home, method, header=None, **params):
    headers = {"MCP-Protocol-Version": MODERN["MCP-Protocol-Version"], "Mcp-Method": method}
    return home.post(request(method, _meta=META, **params), headers | ({"Mcp-Name": header} if header else {}))[1]


@everywhere
def test_tagged_skills_are_tools_and_shadow_none(home, transport, mode):
    home.set(MCP_TOOL_TAG="Tool")
    tagged = ["Tags: TOOL"]
    home.install("greet", 'emit(text="hi ${WHO}")', headers=[*tagged, "Vars: WHO:text", "Description: Greets."])
    home.install("help", 'emit(text="mine")', headers=tagged)
    home.install("note.add", '$ data_write content="x" approved="notes"', headers=tagged)
    home.define("天气.json", {"name": "天气", "tags": ["tool"], "rules": [{"pattern": "x", "response": "晴"}]})
    home.install("untagged", 'emit(text="x")')
    home.install("draft", 'emit(text="x")', status="Draft", headers=tagged)
    home.install("personal", 'emit(text="x")', headers=[*tagged, "Invocable-By: user"])

    async def work(client):
        own = {tool.title: tool for tool in (await client.list_tools()).tools[24:]}
        assert set(own) == {"greet", "help", "note.add", "天气"}
        assert (own["greet"].description, own["greet"].input_schema["required"]) == ("Greets.", ["WHO"])
        assert [own[name].annotations.read_only_hint for name in ("greet", "note.add")] == [True, False]
        for name, arguments, text in [
            ("greet", {"WHO": "Ada"}, "hi Ada"),
            ("help", {}, "mine"),
            ("天气", {"text": "x"}, "晴"),
        ]:
            assert own[name].name.isascii()
            assert (await client.call_tool(own[name].name, arguments)).structured_content["outputs"] == {"text": text}
        assert "emit(" in (await client.call_tool("help", {})).structured_content["content"]
        lacking = await client.call_tool("greet", {})
        assert (lacking.is_error, classes(lacking.structured_content)) == (True, ["InvalidInputError"])
        home.cli("revoke", "greet")
        for name in ["untagged", "draft", "personal", "note.add", "greet"]:
            with pytest.raises(MCPError, match="there is no tool"):
                await client.call_tool(name, {})

    with_client(home, work, transport, mode)


@pytest.mark.parametrize(("tag", "count", "ttl"), [("", 24, 3_600_000), ("tool", 25, 5000)])
def test_only_a_list_that_can_change_is_short_lived(home, tag, count, ttl):
    home.set(MCP_TOOL_TAG=tag)
    home.install("greet", 'emit(text="hi")', headers=["Tags: tool"])
    home.serve()
    listed = modern(home, "tools/list")["result"]
    assert (len(listed["tools"]), listed["ttlMs"]) == (count, ttl)


def test_route_runs_nothing_and_handle_runs_what_is_complete(home):
    headers = ["Vars: CITY", "Keywords: forecast", "Example: weather in {CITY}"]
    home.install("weather", 'emit(text="sun in ${CITY}")', headers=headers)
    home.serve()
    routed, held = home.tool("route", text="weather in Lima"), home.tool("handle", text="forecast")
    assert (routed["skill"], routed["inputs"], held["executed"], held["missing"]) == (
        "weather",
        {"CITY": "Lima"},
        False,
        ["CITY"],
    )
    assert home.fires("weather") == []
    run = home.tool("handle", text="weather in Lima")["result"]
    assert run["outputs"] == {"text": "sun in Lima"}
    assert "not a run of an agent" in home.refused("crystallize", run=run["trace_id"], name="again")["error"]


@everywhere
def test_a_knowledge_skill_is_served_byte_for_byte(home, transport, mode):
    home.define("pdf/SKILL.md", PAGE)
    for name, content in FILES.items():
        home.define(f"pdf/{name}", content)
    home.define("pdf/.env", "hidden")
    (home.files / "outside").write_text("outside")
    (home.path / "skills/pdf/link").symlink_to(home.files / "outside")
    knowledge(home, "draft", "description: Not yet.\nstatus: Draft")
    home.install("script", 'emit(text="x")')

    async def work(client):
        skills = SkillsClient(client)
        [pdf] = (await skills.list_skills()).skills
        assert pdf.frontmatter == {"name": "pdf", "description": "Fills forms.", "metadata": {"draft": "no"}}
        assert (await skills.get_skill("skill://pdf/SKILL.md")).skill == pdf
        # The client checks each file's size and digest, and the page's front matter.
        files = [await skills.read_file(pdf, it.uri) for it in pdf.resources]
        assert sorted(it.content for it in files) == sorted([PAGE.encode(), *FILES.values()])
        [logo] = (await client.read_resource("skill://pdf/assets/logo.png")).contents
        assert (logo.mime_type, logo.blob) == ("image/png", "iVBORwD/")
        assert [(it.uri, it.name) for it in (await client.list_resources()).resources] == [(pdf.uri, "pdf")]
        for path in [
            "pdf/.env",
            "pdf/link",
            "pdf/../draft/SKILL.md",
            "pdf/assets",
            "draft/SKILL.md",
            "script/SKILL.md",
        ]:
            with pytest.raises(MCPError) as refusal:
                await client.read_resource(f"skill://{path}")
            assert refusal.value.code == (-32602 if mode == "auto" else -32002)
        with pytest.raises(MCPError, match="there is no skill"):
            await skills.get_skill("skill://pdf/empty")

        home.define("pdf/empty", "filled")
        assert (await skills.read_file((await skills.get_skill(pdf.uri)).skill, "empty")).text == "filled"
        home.cli("revoke", "pdf")
        assert (await skills.list_skills()).skills == []

    with_client(home, work, transport, mode)


def test_a_page_that_a_host_would_refuse_is_served_in_a_form_that_it_takes(home):
    knowledge(home, "colon", "description: Use when: it rains")
    knowledge(home, "My_Notes")
    knowledge(home, "my-notes")
    knowledge(home, "wordy", "description: " + "word " * 400)
    home.define("bom/SKILL.md", "\ufeff---\nname: bom\ndescription: |\n  a\n  ---\n  b\n---\nThe body of bom.\n")

    async def work(client):
        skills = SkillsClient(client)
        listed = (await skills.list_skills()).skills
        by_body = {(await skills.read_file(it)).text.split()[-1]: it for it in listed}
        assert set(by_body) == {"colon.", "My_Notes.", "my-notes.", "wordy.", "bom."}
        assert by_body["my-notes."].uri == "skill://my-notes/SKILL.md"
        assert by_body["colon."].frontmatter["description"] == "Use when: it rains"

    with_client(home, work)


def test_the_list_is_paged_and_leaves_out_what_is_over_the_limits(home):
    names = [f"s{number:03}" for number in range(205)]
    for name in [*names, "crowded", "heavy"]:
        knowledge(home, name)
    for number in range(512):
        home.define(f"crowded/{number}.txt", "x")
    home.define("heavy/data.bin", bytes(16 << 20))
    home.serve()
    first = modern(home, "skills/list")["result"]
    knowledge(home, "added")
    second = modern(home, "skills/list", cursor=first["nextCursor"])["result"]
    assert [it["frontmatter"]["name"] for it in first["skills"] + second["skills"]] == names
    assert "nextCursor" not in second
    assert modern(home, "skills/list", cursor="7")["error"]["code"] == -32602
    assert "over the limit" in home.log.read_text()


def test_the_name_header_must_be_the_uri(home):
    knowledge(home, "pdf")
    home.serve()
    uri, other = "skill://pdf/SKILL.md", "skill://other/SKILL.md"
    for method, codes in [("resources/read", [None, -32020, -32020]), ("skills/get", [None, -32020, None])]:
        assert [modern(home, method, it, uri=uri).get("error", {}).get("code") for it in (uri, other, None)] == codes
