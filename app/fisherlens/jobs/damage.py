"""What is said, and logged, of a stored file that cannot be used."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from fisherlens.jobs.errors import Damaged, NotFound, Unavailable

log = logging.getLogger(__name__)


def damaged(path: str, cause: object) -> Damaged:
    log.error("a stored file is damaged: %s", str(cause)[:200], extra={"file": path})
    detail = (
        f"The stored file {path} is damaged or missing. Restore it from a backup, or delete the "
        "dataset or job that it belongs to and make that again."
    )
    return Damaged("damaged", detail)


@contextmanager
def decoding(path: str) -> Iterator[None]:
    """Whatever keeps a stored file from being understood is damage, unless it is too new."""
    try:
        yield
    except MemoryError, NotFound, Unavailable, Damaged:
        raise
    except Exception as error:  # numpy and zipfile raise a dozen kinds between them
        if getattr(error, "code", None) == "unknown_format":  # a newer worker will take it on
            raise Unavailable("unreadable_record", str(error)) from error
        raise damaged(path, error) from error
