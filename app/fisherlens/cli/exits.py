"""From errors to a line for people and an exit code for scripts."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from fisherlens.cli.terminal import harmless, print_json
from fisherlens.core.errors import FisherlensError, InvalidInput

FAILED = 1
REFUSED = 2
UNREACHABLE = 3
UNAUTHORIZED = 4
INTERRUPTED = 130
PIPE_CLOSED = 141

EXIT_CODES = (
    f"Exit codes: 0 done; {FAILED} the job failed or was canceled; {REFUSED} the input was "
    f"refused; {UNREACHABLE} the service is down or busy; {UNAUTHORIZED} the key was refused."
)


@contextmanager
def exit_on_error(*, as_json: bool) -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except FisherlensError as error:
        _exit(error, as_json)
    except BrokenPipeError:  # as with `| head`. Python would report it again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(PIPE_CLOSED)
    except OSError as error:
        if error.filename is None:
            raise
        _exit(InvalidInput("unusable_file", f"{error.filename}: {error.strerror}."), as_json)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _exit(error: FisherlensError, as_json: bool) -> NoReturn:
    code = _exit_code(error)
    hint = (
        " The command line takes it from FISHERLENS_API_KEY."
        if error.code == "unauthorized"
        else ""
    )
    print(f"fisherlens: {harmless(error.detail)}{hint}", file=sys.stderr)
    if as_json:
        print_json({"error": {"code": error.code, "detail": harmless(error.detail)}})
    sys.exit(code)


def _exit_code(error: FisherlensError) -> int:
    status = getattr(error, "status", None)
    if error.code in ("service_unreachable", "unexpected_reply") or status in (429, 503, 507):
        return UNREACHABLE
    if status in (401, 403):
        return UNAUTHORIZED
    if error.code in ("job_failed", "job_canceled") or hasattr(error, "job"):
        return FAILED
    return REFUSED if isinstance(error, InvalidInput) or 400 <= (status or 0) < 500 else FAILED
