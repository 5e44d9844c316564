"""The one kind of error that a tool reports without a traceback."""


class InputError(Exception):
    """A mistake of the user's. The message gives the cause and the remedy."""
