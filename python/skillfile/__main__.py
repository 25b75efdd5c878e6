"""The `skillfile` command."""

import signal
import sys

from ._native import run_command_line


def main() -> None:
    """Hand the process over to the command line, which ends it."""
    # Python's handler would only note a Ctrl-C, for an interpreter that never runs again.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    run_command_line(["skillfile", *sys.argv[1:]])


if __name__ == "__main__":
    main()
