"""The errors that users see."""


class MocaptionError(Exception):
    """A fault that the user can mend. Its message is one line that names the file or key, and the cause."""
