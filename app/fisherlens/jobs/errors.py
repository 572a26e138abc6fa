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


class Unsuitable(Unavailable):
    """The store or Redis answers, but is of a kind that the service cannot be run on."""


class Damaged(Conflict):
    """A stored file is missing, or is not what was written. Asking again will not help."""
