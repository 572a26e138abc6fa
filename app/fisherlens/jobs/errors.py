"""What can go wrong with a stored thing, or with the store."""

from fisherlens.core.errors import FisherlensError


class NotFound(FisherlensError):
    """The caller has nothing by that id."""


class Conflict(FisherlensError):
    """The thing is not in a state that allows this."""


class QueueFull(FisherlensError):
    """The caller has too many jobs waiting."""


class Unavailable(FisherlensError):
    """The store or Redis is out of reach; the same request may succeed later."""


class StoreFull(Unavailable):
    """There is no room to write."""
