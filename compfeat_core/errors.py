"""The two ways in which work ends early."""


class CompfeatError(Exception):
    """Bad input or an impossible request. The message is one sentence, fit to show to a user."""


class Cancelled(Exception):
    """The job was cancelled. Whatever it had finished was already handed over as a partial result."""
