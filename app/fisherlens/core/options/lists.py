"""Fields that list several items, as a form or a program gives them."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator


def _as_text(value: Any) -> Any:
    """A program gives numbers as numbers and lists as lists, where a form gives text."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return join_list([str(item) for item in value])
    return str(value) if type(value) in (int, float) else value


Text = Annotated[str | None, BeforeValidator(_as_text)]


def split_list(field: str | None) -> list[str]:
    """The items of a field that lists several. A JSON array allows for commas within an item."""
    try:
        items = json.loads(field) if field and field.startswith('["') else None
    except ValueError, RecursionError:
        items = None
    items = items or (field or "").removeprefix("[]").split(",")
    return [text for item in items if (text := str(item).strip())]


def join_list(items: Sequence[str]) -> str:
    """What `split_list` takes apart again."""
    return json.dumps(list(items)) if any("," in item for item in items) else ",".join(items)
