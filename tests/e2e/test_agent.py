"""The main job, with the official MCP client as the agent and default settings."""

import asyncio
import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support import BIN, classes, skill


def connect(home, transport, mode):
    if transport == "stdio":
        return Client(StdioServerParameters(command=BIN, args=["mcp"], env=home.env), mode=mode)
    return Client(home.serve(), mode=mode)


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_an_agent_writes_a_person_approves_and_it_runs(home, transport, mode, revision):
    source = skill(
        "note", '$ data_write content="${TEXT}" approved="notes"', 'emit(text="kept ${TEXT}")', headers=["Vars: TEXT"]
    )
    run = {"name": "note", "inputs": {"TEXT": "milk"}}

    async def agent():
        async with connect(home, transport, mode) as client:
            assert client.protocol_version == revision
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert len(tools) == 24
            assert tools["skill_list"].annotations.read_only_hint
            assert not tools["execute_skill"].annotations.read_only_hint
            assert "emit(" in (await client.call_tool("help", {})).structured_content["content"]

            written = await client.call_tool("skill_write", {"name": "note", "source": source})
            assert written.structured_content["status"] == "Draft"
            assert (await client.call_tool("skill_status", {"name": "note", "new_state": "Approved"})).is_error
            for inert in (run, {"source": source, "inputs": run["inputs"]}):
                result = await client.call_tool("execute_skill", inert)
                assert result.is_error
                assert classes(result.structured_content) == ["ApprovalRejectedError"]
            home.cli("execute", "note", "--input", "TEXT=milk", status=1)
            assert not (home.path / "data.db").exists()

            assert "data_write" in home.cli("approve", "note").stdout
            result = await client.call_tool("execute_skill", run)
            assert not result.is_error
            assert result.structured_content["outputs"] == {"text": "kept milk"}

    asyncio.run(agent())
    assert home.cli("execute", "note", "--input", "TEXT=eggs").stdout == "kept eggs\n"
    assert [fire["emissions"] for fire in home.fires("note")[:2]] == [["kept eggs"], ["kept milk"]]


def test_a_skill_calls_the_official_filesystem_server(home):
    program = Path(os.environ["SKILLFILE_TEST_NODE_MODULES"], ".bin", "mcp-server-filesystem")
    home.wire(fs={"class": "RemoteMcpConnector", "config": {"command": str(program), "args": [str(home.files)]}})
    (home.files / "in.txt").write_text("héron 007")
    source = skill(
        "copy",
        f'$ fs.read_text_file path="{home.files}/in.txt" -> TEXT',
        f'$ fs.write_file path="{home.files}/${{TO}}" content=${{TEXT}} approved="the copy"',
        'emit(text="copied ${TEXT}")',
        headers=["Vars: TO"],
    )

    async def agent():
        async with connect(home, "http", "auto") as client:
            assert not (await client.call_tool("skill_write", {"name": "copy", "source": source})).is_error
            run = {"name": "copy", "inputs": {"TO": "mcp.txt"}}
            assert (await client.call_tool("execute_skill", run)).is_error
            assert not (home.files / "mcp.txt").exists()
            assert "fs.write_file" in home.cli("approve", "copy").stdout
            result = await client.call_tool("execute_skill", run)
            assert result.structured_content["transcript"] == ["copied héron 007"]

    asyncio.run(agent())
    assert home.cli("execute", "copy", "--input", "TO=cli.txt").stdout == "copied héron 007\n"
    assert [(home.files / name).read_text() for name in ("mcp.txt", "cli.txt")] == ["héron 007"] * 2
