"""The `fisherlens` command. Each subcommand imports what it needs when it runs, to start fast."""

import argparse
import sys

from fisherlens.cli import serving
from fisherlens.core.errors import FisherlensError


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="fisherlens", description="Supervised linear dimensionality reduction."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    serving.add_commands(commands)
    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except FisherlensError as error:
        sys.exit(f"fisherlens: {error}")
