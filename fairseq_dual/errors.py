"""The error that users can mend."""


class UserError(Exception):
    """A mistake in a file or an option. The message names it, and the cure."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)
