"""The `fisherlens` command. Each subcommand imports what it needs when it runs, to start fast."""

import argparse
import gc
import sys
from importlib import import_module

from fisherlens.cli import serving
from fisherlens.cli.exits import EXIT_CODES, exit_on_error

# The module that has each command's `add_flags` and `run`, and what the command is for.
_CLIENT_COMMANDS = {
    "fit": ("fitting", "fit a projection to a labelled table"),
    "transform": ("new_rows", "project new rows with a fitted job"),
    "predict": ("new_rows", "classify new rows with a fitted job"),
    "jobs": ("jobs", "list jobs, or show, follow, cancel or delete one"),
}
_CODE_FLAGS = ("--missing-values", "--measured-values")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="fisherlens", description="Supervised linear dimensionality reduction."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    serving.add_commands(commands)
    for name, (module_name, purpose) in _CLIENT_COMMANDS.items():
        command = commands.add_parser(
            name, help=purpose, description=f"{purpose.capitalize()}.", epilog=EXIT_CODES
        )
        if sys.argv[1:2] == [name]:  # the flags come from the options, which take time to load
            module = import_module(f"fisherlens.cli.{module_name}")
            module.add_flags(command)
            command.set_defaults(run=module.run)
            gc.freeze()  # or Python would search all that was just loaded for garbage as it exits
    arguments = parser.parse_args(_with_codes_attached(sys.argv[1:]))
    with exit_on_error(as_json=getattr(arguments, "json", False)):
        arguments.run(arguments)


def _with_codes_attached(words: list[str]) -> list[str]:
    """argparse would take `-9999,-32768` or `-3.4e38` for a flag."""
    attached: list[str] = []
    for word in words:
        if attached and attached[-1] in _CODE_FLAGS and not word.startswith("--"):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached
