"""The option `prepare`."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.lists import split_list
from fisherlens.core.wording import listed, quoted

Preparation = Literal["log", "snv", "derivative", "normalize"]


def _as_list(value: Any) -> Any:
    names = split_list(value) if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return value
    if list(names) == ["auto"]:
        return "auto"
    if list(names) == ["none"]:
        return None
    for name in names:
        if name not in get_args(Preparation):
            detail = (
                f"prepare has {quoted(name)}. Give `auto` alone, or a list of steps from "
                f"{listed(get_args(Preparation))}."
            )
            raise InvalidInput("invalid_option", detail)
    return names or None


def _each_once(names: Any) -> Any:
    if isinstance(names, tuple) and len(set(names)) < len(names):
        raise InvalidInput("invalid_option", "prepare names a step twice. List each once.")
    return names


Prepare = Annotated[
    Literal["auto"] | tuple[Preparation, ...] | None,
    BeforeValidator(_as_list),
    AfterValidator(_each_once),
    Field(
        description="Steps that rows pass through before W, in the order given: `log`, `snv` "
        "(each row to mean 0 and deviation 1), `derivative` (Savitzky-Golay) and `normalize` "
        "(each row to length 1). `auto` takes those that held-out rows show to help."
    ),
]
