"""The error that users can mend."""

# How two messages begin. `train` knows them, as a run can go on after either.
COLLAPSED = "the game collapsed"
UNALIGNED = "most pairs score no better than mismatched ones"


class UserError(Exception):
    """A mistake in a file or an option. The message names it, and the cure."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)
