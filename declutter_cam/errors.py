"""The one exception that reaches users as a message."""


class DeclutterError(Exception):
    """A failure that the user can fix. The message names the cause and the remedy."""
