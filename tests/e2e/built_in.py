"""Calls a connector's tool from a script, as an author would."""

import json


class Tools:
    def __init__(self, home, connector):
        self.home, self.connector = home, connector

    def run(self, tool, arguments, status):
        given = " ".join(
            f'{key}="${{{key.upper()}}}"' if isinstance(it, str) else f"{key}={json.dumps(it)}"
            for key, it in arguments.items()
        )
        texts = {key.upper(): it for key, it in arguments.items() if isinstance(it, str)}
        headers = [
            "Autonomous: true",
            "Returns: R",
            *(["Vars: " + ", ".join(f"{it}:text" for it in texts)] if texts else []),
        ]
        self.home.install("call", f"$ {self.connector}.{tool} {given} -> R", headers=headers)
        return self.home.execute("call", status=status, **texts)

    def __call__(self, tool, /, **arguments):
        return self.run(tool, arguments, 0)["final_vars"]["R"]

    def error(self, tool, /, **arguments):
        return self.run(tool, arguments, 1)["errors"][0]["message"]


def pick(result, *keys):
    return tuple(result[key] for key in keys)
