#!/usr/bin/env python3
"""Times `parallel foreach` against a slow loopback server, and measures its memory. Linux only."""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

POLL = """# Skill: poll
# Status: Approved
# Vars: URL, ITEMS
main:
    file_read(path="${ITEMS}") -> LIST
    $set CODES = []
    parallel foreach N in ${LIST} limit=LIMIT:
        http(url="${URL}?n=${N}") -> R
        $append CODES ${R.status}
    emit(text="${CODES|length} ${CODES|unique}")
default: main
"""


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """`/DELAY_MS/BYTES` takes that long, and is that large."""
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            delay, size = map(int, head.split()[1].split(b"?")[0].split(b"/")[1:])
            await asyncio.sleep(delay / 1000)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (size, b"x" * size))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def serve() -> str:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0, backlog=2048))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


def poll(binary: str, root: Path, url: str, count: int, limit: int) -> tuple[float, float]:
    """The seconds and the peak MB of one whole `execute`."""
    (root / "poll.skill.md").write_text(POLL.replace("LIMIT", str(limit)))
    (root / "files/items").write_text(json.dumps(list(range(count))))
    env = os.environ | {
        "SKILLSCRIPT_HOME": str(root / "home"),
        "SKILLSCRIPT_FS_ALLOWLIST": str(root / "files"),
        "SKILLSCRIPT_HTTP_ALLOWLIST": "127.0.0.1",
    }
    inputs = ["--input", f"URL={url}", "--input", f"ITEMS={root / 'files/items'}"]
    started = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", binary, "execute", str(root / "poll.skill.md"), *inputs],
        env=env,
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - started
    if done.stdout != f"{count} [200]\n":
        raise SystemExit(f"a wrong answer: {done.stdout}{done.stderr}")
    return seconds, int(done.stderr.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True)
    binary, host = parser.parse_args().bin, serve()
    # Iterations, limit, the server's delay in ms, and the bytes of each response.
    workloads = [
        (50, 50, 200, 100),
        (1000, 16, 0, 10_000),
        (10_000, 16, 0, 10_000),
        (10_000, 256, 0, 10_000),
        (100_000, 16, 0, 100),
    ]
    for count, limit, delay, size in workloads:
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "files").mkdir()
            rounds = 9 if count < 10_000 else 3
            runs = [poll(binary, Path(scratch), f"http://{host}/{delay}/{size}", count, limit) for _ in range(rounds)]
        seconds, peak = map(statistics.median, zip(*runs, strict=True))
        print(f"{count} requests, limit={limit}, {delay} ms and {size} bytes each: {seconds:.3f} s, {peak:.1f} MB")


if __name__ == "__main__":
    main()
