"""Signals, forks and exits, each in an interpreter of its own."""

import signal
import threading

import skillfile
from mocks import Mock


def test_every_public_name_is_there():
    assert all(getattr(skillfile, name).__doc__ for name in skillfile.__all__)


def test_the_command_has_its_exit_codes(python):
    assert python("-m", "skillfile", "--version").communicate()[0] == f"{skillfile.__version__}\n"
    assert python("-m", "skillfile", "--nonsense").wait() == 64


def test_ctrl_c_ends_the_command(python):
    server = python("-m", "skillfile", "mcp")
    print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
    assert '"id":1' in server.stdout.readline()
    server.send_signal(signal.SIGINT)
    server.wait(20)
    assert "Traceback" not in server.stderr.read()


def test_ctrl_c_ends_a_wait_for_the_model(python, monkeypatch):
    asked, released = threading.Event(), threading.Event()
    with Mock(lambda request: (asked.set(), released.wait(), (200, {}))[-1]) as model:
        monkeypatch.setenv("GEMINI_API_KEY", "test-key")
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", model.url)
        program = python("-c", "import skillfile; skillfile.SkillAgent([]).run('go')")
        assert asked.wait(20)
        program.send_signal(signal.SIGINT)
        assert program.communicate(timeout=20)[1].endswith("KeyboardInterrupt\n")
        released.set()


def test_a_forked_child_works_and_the_exit_is_clean(python):
    program = python(
        "-X",
        "dev",
        "-W",
        "ignore::DeprecationWarning",
        "-c",
        """
        import asyncio, os, sys, skillfile
        from skillfile.io.storage import SqliteStorage

        runtime, storage = skillfile.Runtime("home"), SqliteStorage("data.db")
        runtime.write("hi", "# Skill: hi\\n\\nHello\\n")
        runtime.approve("hi", runtime.review("hi")["hash"])
        storage.create_sync({})
        if os.fork() == 0:
            storage.create_sync({})
            try:
                runtime.skills()
            except skillfile.SkillfileError:
                sys.exit(0)
        print(os.wait()[1], len(asyncio.run(storage.query())), runtime.run("hi").output)
        """,
    )
    assert (*program.communicate(timeout=60), program.returncode) == ("0 2 Hello\n", "", 0)
