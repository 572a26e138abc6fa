"""Each kind of stored thing has a format number of its own, and migrations from its older ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fisherlens.core.errors import InvalidInput

type Document = dict[str, Any]  # what is stored, by name
type Migration = Callable[[Document], Document]


@dataclass(frozen=True)
class Format:
    """To change what is stored, add a migration: that raises the number."""

    kind: str
    migrations: tuple[Migration, ...] = ()  # from format 1 to 2, from 2 to 3, and so on

    @property
    def number(self) -> int:
        return len(self.migrations) + 1

    def upgraded(self, document: Document) -> Document:
        """A document of any format up to today's, as today's."""
        number = document["format"]
        if number > self.number:
            raise too_new(f"This {self.kind} has format {number}")
        if number < 1:
            raise ValueError(f"there is no format {number}")
        for migrate in self.migrations[number - 1 :]:
            document = migrate(document)
        return document | {"format": self.number}


def too_new(finding: str) -> InvalidInput:
    detail = f"{finding}, which only a newer version can read. Upgrade fisherlens."
    return InvalidInput("unknown_format", detail)
