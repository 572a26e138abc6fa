"""What pydantic finds wrong with a user's values, as one message with the cause and the remedy."""

import reprlib
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError

from fisherlens.core.errors import InvalidInput

_LONGEST_NAME = 100  # characters that are compared with the known names


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """None and a blank, as a form sends for an empty field, both mean absent."""
    return {
        name: value
        for name, value in values.items()
        if value is not None and not (isinstance(value, str) and not value.strip())
    }


def parse[M: BaseModel](
    shape: type[M], values: Mapping[str, Any], code: str = "invalid_option"
) -> M:
    try:
        return shape.model_validate(values)
    except RecursionError:  # from a field that holds JSON as text
        raise InvalidInput(code, "A field's JSON is nested too deeply. Give it flat.") from None
    except ValidationError as error:
        fault = _main_fault(error.errors())
        if isinstance(refusal := fault.get("ctx", {}).get("error"), InvalidInput):
            raise refusal from None
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            raise unknown_name("unknown_option", "field", name, shape.model_fields) from None
        description = (shape.model_fields[name].description or "").removesuffix(".")
        remedy = f" {description}." if description else ""
        raise InvalidInput(code, explain(fault, _place(fault, values)) + remedy) from None


def explain(fault: Mapping[str, Any], name: str, *, secret: bool = False) -> str:
    """One sentence for one of pydantic's errors."""
    unseen = secret or fault["type"] == "missing"
    value = "" if unseen else f" cannot be {reprlib.repr(fault['input'])}"
    reason = fault["msg"].removeprefix("Value error, ")
    return f"`{name}`{value}: {reason[0].lower()}{reason[1:]}."


def unknown_name(code: str, noun: str, name: str, known: Collection[str]) -> InvalidInput:
    if close := get_close_matches(name[:_LONGEST_NAME], known, n=1):
        remedy = f"Did you mean {close[0]!r}?"
    else:
        remedy = f"Give only {', '.join(known)}." if known else "Leave it out."
    return InvalidInput(code, f"There is no {noun} {reprlib.repr(name)}. {remedy}")


def _main_fault(faults: Sequence[Any]) -> Any:
    """A union fails once in each branch, and its last is the most general."""
    return [fault for fault in faults if fault["loc"][:1] == faults[0]["loc"][:1]][-1]


def _place(fault: Mapping[str, Any], value: Any) -> str:
    """The path to the bad value, without the names that pydantic gives the branches of a union."""
    path = []
    for part in fault["loc"]:
        try:
            value = value[part]
        except LookupError, TypeError:
            if fault["type"] != "missing":
                continue
        path.append(str(part)[:_LONGEST_NAME])
    return ".".join(path)
