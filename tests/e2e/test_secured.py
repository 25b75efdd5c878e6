"""Signatures. Node's own crypto stands for Skillscript, which makes its keys and signs with it."""

import hashlib
import json
import re
import stat
import subprocess

import pytest
from support import classes, skill

KEYS = """
const { publicKey, privateKey } = crypto.generateKeyPairSync("ed25519");
fs.writeFileSync("approval.key", privateKey.export({ type: "pkcs8", format: "pem" }));
fs.writeFileSync("approval.pub", publicKey.export({ type: "spki", format: "pem" }));
"""
SIGN = (
    "process.stdout.write(crypto.sign(null, fs.readFileSync(0), fs.readFileSync('approval.key')).toString('base64url'))"
)


def node(home, script, text=""):
    return subprocess.check_output(["node", "-e", script], cwd=home.files, input=text.encode()).decode()


def signature(home, source):
    covered = [line for line in source.split("\n") if not re.match(r"# (Status|Tags):", line)]
    return "v3:" + node(home, SIGN, "\n".join(covered))


def sign(home, source):
    return source.replace("# Status: Approved", f"# Status: Approved {signature(home, source)}")


@pytest.fixture
def secured(home):
    keys = {"APPROVAL_KEY_FILE": home.files / "approval.key", "APPROVAL_PUBLIC_KEY_FILE": home.files / "approval.pub"}
    home.set(SECURED_MODE="true", SHELL_ALLOWLIST="echo", **keys)
    home.install("s", 'shell(command="echo one") -> V', 'emit(text="${V}")')
    return home


def refusal(home, name="s"):
    result = home.run(name)
    assert classes(result) == ["ApprovalRejectedError"]
    return result["errors"][0]["message"]


def test_skillscript_s_keys_and_signatures_are_read(secured):
    node(secured, KEYS)
    signed = sign(secured, secured.file("s").read_text())
    secured.serve()
    for harmless in (signed, signed.replace("\n", "\r\n"), signed.replace("\n\n", "\n# Tags: added\n\n")):
        secured.file("s").write_bytes(harmless.encode())
        assert secured.run("s")["transcript"] == ["one"]
    secured.file("s").write_text(signed.replace("one", "two"))
    assert "has changed" in refusal(secured)


@pytest.mark.embedded
def test_our_keys_and_signatures_are_skillscript_s(secured):
    secured.cli("init")
    assert stat.S_IMODE((secured.files / "approval.key").stat().st_mode) == 0o600
    source = secured.file("s").read_text()
    secured.cli("approve", "s")
    assert secured.file("s").read_text() == sign(secured, source)


@pytest.mark.embedded
def test_only_headers_are_left_unsigned(secured):
    secured.install("s", 'emit(text="""', "text", '""")')
    secured.serve()
    secured.cli("approve", "s")
    secured.file("s").write_text(secured.file("s").read_text().replace("    text\n", "    text\n# Tags: ${NOW}\n"))
    assert "has changed" in refusal(secured)


@pytest.mark.parametrize("withdraw", [["disable", "s"], ["delete", "s", "--force"]])
@pytest.mark.embedded
def test_a_signed_text_does_not_run_after_it_was_withdrawn(secured, withdraw):
    secured.set(FORCE_ALWAYS_DRAFT="false")
    secured.serve()
    secured.cli("approve", "s")
    signed = secured.file("s").read_text()
    assert secured.tool("execute_skill", source=signed)["transcript"] == ["one"]
    secured.cli(*withdraw)
    assert classes(secured.refused("execute_skill", source=signed)) == ["SecuredModeEffectError"]
    assert secured.tool("skill_write", name="s", source=signed, overwrite=True)["status"] == "Draft"
    secured.file("s").write_text(signed + "# Tags: disguised\n")
    assert "withdrawn" in refusal(secured)
    secured.cli("approve", "s")
    assert secured.run("s")["transcript"] == ["one"]


@pytest.mark.embedded
def test_a_signed_text_does_not_run_over_a_newer_one(secured):
    node(secured, KEYS)
    old = sign(secured, secured.file("s").read_text())
    secured.file("s").write_text(old)
    secured.serve()
    secured.tool("skill_write", name="s", source=skill("s", 'emit(text="two")'), overwrite=True)
    assert secured.run("s")["transcript"] == ["one"]
    secured.cli("approve", "s")
    secured.file("s").write_text(old)
    assert "approved after it" in refusal(secured)


def test_a_server_needs_no_private_key_and_never_replaces_one(secured):
    node(secured, KEYS)
    private, public = (secured.files / f"approval.{kind}" for kind in ("key", "pub"))
    before = private.read_text(), public.read_text()
    public.unlink()
    secured.cli("init")
    assert (private.read_text(), public.read_text()) == before
    secured.cli("approve", "s")
    private.unlink()
    secured.serve()
    assert secured.run("s")["transcript"] == ["one"]
    secured.cli("approve", "s", status=66)


def test_new_tags_do_not_bring_back_what_skillscript_approved_earlier(secured):
    node(secured, KEYS)
    old = sign(secured, secured.file("s").read_text())
    digest = hashlib.sha256(old.encode()).hexdigest()
    line = {"name": "s", "version": digest[:12], "content_hash": digest, "status": "Approved", "changed_at": 1}
    (secured.path / "skills" / "s.versions.jsonl").write_text(json.dumps(line) + "\n")
    secured.file("s").write_text(old + "# Tags: harmless\n")
    secured.serve()
    assert secured.run("s")["transcript"] == ["one"]
    secured.install("s", 'emit(text="two")')
    secured.cli("approve", "s")
    secured.file("s").write_text(old + "# Tags: disguised\n")
    assert "approved after it" in refusal(secured)
