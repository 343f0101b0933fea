"""The faults that are not the request's own."""

from mocaption.errors import MocaptionError


class Unavailable(MocaptionError):
    """The same request may well succeed later."""


class Superseded(Unavailable):
    """The database has moved to another encoder, whose model must answer instead."""
