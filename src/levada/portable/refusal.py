"""The one error that portable code raises."""

from __future__ import annotations


class RefusalError(Exception):
    """The run must not go on. `hint` says what to do about it."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message}. {hint}" if hint else message)
        self.message = message
        self.hint = hint
