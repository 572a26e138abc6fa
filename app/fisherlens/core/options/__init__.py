"""Each method's options, declared once for the library, the API and the command line."""

import reprlib
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.adaptation import MlestOptions, MlseOptions
from fisherlens.core.options.auto import AutoOptions
from fisherlens.core.options.base import Options
from fisherlens.core.options.divergence import DivergenceOptions
from fisherlens.core.options.fisher import GradientLdaOptions, LdaOptions
from fisherlens.core.options.min_error import MinErrorOptions

__all__ = ["DEFAULT_METHOD", "OPTIONS", "Options", "parse_options"]

DEFAULT_METHOD = "gradient-lda"

OPTIONS: dict[str, type[Options]] = {
    "gradient-lda": GradientLdaOptions,
    "lda": LdaOptions,
    "divergence": DivergenceOptions,
    "min-error": MinErrorOptions,
    "auto": AutoOptions,
    "mlse": MlseOptions,
    "mlest": MlestOptions,
}


def parse_options(method: str, values: Mapping[str, Any]) -> Options:
    """Takes typed values or a form's strings. None and a blank both mean absent."""
    if not isinstance(method, str) or method not in OPTIONS:
        raise InvalidInput(
            "unknown_method",
            f"There is no method {reprlib.repr(method)}: choose from {', '.join(OPTIONS)}.",
        )
    given = {name: value for name, value in values.items() if not _is_absent(value)}
    for name in given:
        if name not in OPTIONS[method].model_fields:
            raise _foreign_option(name, method)
    try:
        return OPTIONS[method].model_validate(given)
    except ValidationError as error:
        raise _bad_value(error, OPTIONS[method], given) from None


def _is_absent(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _foreign_option(name: str, method: str) -> InvalidInput:
    users = [other for other, options in OPTIONS.items() if name in options.model_fields]
    if users:
        return InvalidInput(
            "unused_option",
            f"Method {method!r} does not use the option {name!r}: "
            f"leave it out, or choose a method that does ({', '.join(users)}).",
        )
    known = [option for option in OPTIONS[method].model_fields if option != "method"]
    close = get_close_matches(name[:100], known, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"{method} takes {', '.join(known)}."
    return InvalidInput("unknown_option", f"There is no option {reprlib.repr(name)}. {remedy}")


def _bad_value(
    error: ValidationError, options: type[Options], given: Mapping[str, Any]
) -> InvalidInput:
    last = error.errors()[-1]  # of a union's branches, the last is the most general
    cause = last.get("ctx", {}).get("error")
    if isinstance(cause, InvalidInput):
        return cause
    if not last["loc"]:
        return InvalidInput("invalid_option", last["msg"])
    name = str(last["loc"][0])
    return InvalidInput(
        "invalid_option",
        f"{name} cannot be {reprlib.repr(given.get(name))}: {last['msg'].lower()}. "
        f"{options.model_fields[name].description or ''}".strip(),
    )
