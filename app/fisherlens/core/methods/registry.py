"""Every method: its name, its options and where its code is.

A method's code is imported when it is first needed. So the doors can list the options without
numpy, and a method that is broken fails its own jobs and nothing else.
"""

import logging
import reprlib
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from fisherlens.core import refusals
from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.adaptation import MlestOptions, MlseOptions
from fisherlens.core.options.auto import AutoOptions
from fisherlens.core.options.base import Options
from fisherlens.core.options.divergence import DivergenceOptions
from fisherlens.core.options.fisher import GradientLdaOptions, LdaOptions
from fisherlens.core.options.min_error import MinErrorOptions

if TYPE_CHECKING:
    from fisherlens.core.methods.base import Adaptation, Supervised

log = logging.getLogger(__name__)

# The name that users give is the default of the options' field `method`.
_METHODS: dict[type[Options], str] = {
    GradientLdaOptions: "fisher.method:GRADIENT_LDA",
    LdaOptions: "fisher.method:LDA",
    DivergenceOptions: "divergence.method:DIVERGENCE",
    MinErrorOptions: "min_error.method:MIN_ERROR",
    AutoOptions: "auto.method:AUTO",
    MlseOptions: "adaptation.method:ADAPTATION",
    MlestOptions: "adaptation.method:ADAPTATION",
}

OPTIONS: dict[str, type[Options]] = {each.model_fields["method"].default: each for each in _METHODS}
DEFAULT_METHOD = "gradient-lda"


def find_method(name: str) -> Supervised | Adaptation:
    method: Supervised | Adaptation = resolve_name(f"{__package__}.{_METHODS[OPTIONS[name]]}")
    return method


def import_methods() -> None:
    """For a process that serves many jobs, so that none of them waits for an import."""
    for name in OPTIONS:
        try:
            find_method(name)
        except Exception:
            log.exception("the method %s cannot be loaded", name)


def parse_options(method: str, values: Mapping[str, Any]) -> Options:
    """Takes typed values or a form's strings."""
    if not isinstance(method, str) or method not in OPTIONS:
        raise InvalidInput(
            "unknown_method",
            f"There is no method {reprlib.repr(method)}: choose from {', '.join(OPTIONS)}.",
        )
    given = refusals.given(values)
    for name in given:
        if name not in OPTIONS[method].model_fields:
            raise _foreign_option(name, method)
    return refusals.parse(OPTIONS[method], given)


def _foreign_option(name: str, method: str) -> InvalidInput:
    if users := [other for other, options in OPTIONS.items() if name in options.model_fields]:
        return InvalidInput(
            "unused_option",
            f"Method {method!r} does not use the option {name!r}: "
            f"leave it out, or choose a method that does ({', '.join(users)}).",
        )
    known = [option for option in OPTIONS[method].model_fields if option != "method"]
    return refusals.unknown_name("unknown_option", "option", name, known)
