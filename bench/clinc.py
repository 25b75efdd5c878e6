#!/usr/bin/env python3
"""Measures routing on a labelled set in CLINC150's form, with ten examples a skill.

The folder holds train.tsv and val.tsv, each with `intent<TAB>request` lines. The intent `oos` marks a request that
belongs to no skill. Examples come from train.tsv, and every request of val.tsv is routed.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = 10
OUT_OF_SCOPE = "oos"


def read(path: Path) -> list[tuple[str, str]]:
    rows = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        intent, _, request = (part.strip() for part in line.partition("\t"))
        if intent and request:
            rows.append((intent, request))
        elif line.strip():
            sys.exit(f"{path}:{number}: expected an intent, a tab and a request")
    return rows


def pick(requests: list[str], how: str, rng: random.Random) -> list[str]:
    if how == "random":
        return rng.sample(requests, min(EXAMPLES, len(requests)))
    step = max(1, len(requests) // EXAMPLES) if how == "even" else 1
    return requests[::step][:EXAMPLES]


def write_skills(folder: Path, train: list[tuple[str, str]], how: str, rng: random.Random) -> None:
    by_intent: dict[str, list[str]] = {}
    for intent, request in train:
        if intent != OUT_OF_SCOPE:
            by_intent.setdefault(intent, []).append(request)
    folder.mkdir()
    for number, (intent, requests) in enumerate(sorted(by_intent.items())):
        skill = {"name": intent, "description": intent.replace("_", " "), "examples": pick(requests, how, rng)}
        # A JSON value is a YAML value too.
        lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in skill.items())
        (folder / f"{number:04}.yaml").write_text("".join(lines), encoding="utf-8")


def route(binary: str, skills: Path, home: Path, requests: list[str]) -> list[str | None]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("SKILLSCRIPT_")}
    done = subprocess.run(
        [binary, "route", "--skills", str(skills), "--json", "-"],
        input="".join(f"{request}\n" for request in requests),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env={**env, "SKILLSCRIPT_HOME": str(home)},
    )
    answers = [json.loads(line)["skill"] for line in done.stdout.split("\n") if line]
    if done.returncode or len(answers) != len(requests):
        sys.exit(f"{binary} answered {len(answers)} of {len(requests)} requests, with exit status {done.returncode}")
    return answers


def report(label: str, outcomes: list[bool]) -> None:
    share = f"{sum(outcomes) / len(outcomes):.1%}" if outcomes else "-"
    print(f"{label:<24}{share:>7}  ({sum(outcomes)} of {len(outcomes)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", default="target/release/skillfile")
    parser.add_argument("--data", type=Path, required=True, help="the folder with train.tsv and val.tsv")
    parser.add_argument("--pick", choices=["first", "even", "random"], default="random", help="which ten examples")
    parser.add_argument("--seed", type=int, default=1, help="for --pick random")
    parser.add_argument("--connectors", type=Path, help="a connectors.json that names an embeddings provider")
    args = parser.parse_args()
    try:
        train, val = read(args.data / "train.tsv"), read(args.data / "val.tsv")
        with tempfile.TemporaryDirectory() as scratch:
            skills, home = Path(scratch, "skills"), Path(scratch, "home")
            home.mkdir(mode=0o700)
            if args.connectors:
                shutil.copy(args.connectors, home / "connectors.json")
            write_skills(skills, train, args.pick, random.Random(args.seed))
            answers = route(args.bin, skills, home, [request for _, request in val])
    except OSError as error:
        sys.exit(str(error))

    pairs = [(intent, answer) for (intent, _), answer in zip(val, answers, strict=True)]
    in_scope = [(intent, answer) for intent, answer in pairs if intent != OUT_OF_SCOPE]
    report("right", [answer == intent for intent, answer in in_scope])
    report("misrouted", [answer not in (intent, None) for intent, answer in in_scope])
    report("out of scope, accepted", [answer is not None for intent, answer in pairs if intent == OUT_OF_SCOPE])


if __name__ == "__main__":
    main()
