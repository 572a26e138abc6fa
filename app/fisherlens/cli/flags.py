"""Flags that the client's commands share, and those drawn from the service's forms."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast, get_args

from fisherlens.client.client import DEFAULT_URL, Client, Format

_FIELD = "field:"  # keeps a form's names apart from the command's own


def add_service_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--url",
        help=f"the service (default: FISHERLENS_URL, or {DEFAULT_URL}). "
        "Its key, if it has any, is read from FISHERLENS_API_KEY",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def connect(arguments: argparse.Namespace) -> Client:
    return Client(arguments.url)


def add_field_flags(parser: argparse.ArgumentParser, title: str, fields: Mapping[str, Any]) -> None:
    """Values go to the service as they were typed, and it is the service that judges them."""
    group = parser.add_argument_group(title)
    for name, field in fields.items():
        choices = field.get("enum", ())
        switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        valued = {"metavar": "|".join(choices) or name.upper()}
        group.add_argument(
            f"--{name.replace('_', '-')}",
            dest=_FIELD + name,
            help=field["description"].replace("`", "").replace("%", "%%"),
            **(switch if choices == ["true", "false"] else valued),
        )


def given_fields(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        name.removeprefix(_FIELD): value
        for name, value in vars(arguments).items()
        if name.startswith(_FIELD) and value is not None
    }


def table_file(text: str) -> Any:
    return sys.stdin.buffer if text == "-" else Path(text)


def output_file(text: str) -> Path:
    """Checked before the work, so that none is done for a file that cannot be written."""
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a file in a folder that exists")
    return path


def output_table(text: str) -> Path:
    path = output_file(text)
    if path.suffix[1:].lower() not in (*get_args(Format), "txt", ""):
        raise argparse.ArgumentTypeError(f"{path.suffix} is not written: use .csv, .json or .npy")
    return path


def format_of(path: Path) -> Format:
    ending = path.suffix[1:].lower()
    return cast(Format, ending) if ending in get_args(Format) else "csv"
