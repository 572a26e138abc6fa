"""Errors that a user can put right."""


class FisherlensError(Exception):
    """Carries a stable `code` for programs; the message names the cause and the remedy."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InvalidInput(FisherlensError, ValueError):
    """The data or the options cannot give a result."""


class TooLarge(FisherlensError, ValueError):
    """The input is past a stated limit."""
