"""How a fit tells of its progress."""


class Observer:
    """Hears of every iteration. This one ignores them; a subclass overrides what it needs."""

    def step(self, iteration: int, J: float, *, start: int = 0, log_J: float | None = None) -> None:
        """Iteration 0 is the starting point. `J` is infinite where it overflows."""

    def phase(self, name: str) -> None:
        """What is running, in words: `fitting`, `validating fold 2 of 5`."""


SILENT = Observer()
