"""The entry point of the command. On Windows it also expands wildcards and selects UTF-8."""

import glob
import io
import os
import sys

from .cli import main


def run() -> None:
    arguments = sys.argv[1:]
    if sys.platform == "win32":
        arguments = [each for argument in arguments for each in _expand_wildcards(argument)]
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a pipe gets a code page of 256 characters
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    main(arguments, prog_name="spectralcut")


def _expand_wildcards(argument: str) -> list[str]:
    """Expand `~`, `*` and `?`. Click would also expand `[1]`, `%` and `$`, which names may hold."""
    pattern = os.path.expanduser(argument) if argument[:2] in ("~", "~/", "~\\") else argument
    if "*" not in pattern and "?" not in pattern:
        return [pattern]
    return sorted(glob.glob(pattern.replace("[", "[[]"), recursive=True)) or [pattern]


if __name__ == "__main__":
    run()
