"""The one error that bad input raises, and the warnings that carry cautions."""

__all__ = ["BaserateWarning", "InputError", "InputWarning", "SampleWarning", "UndefinedMeasureWarning"]


class InputError(ValueError):
    """Input that cannot be used. The message says what arrived, where, and the way out."""

    def __init__(self, message: object) -> None:
        # Worded now, in the language being spoken where it is raised.
        super().__init__(str(message))


class BaserateWarning(UserWarning):
    """The base of every warning from this package."""


class InputWarning(BaserateWarning):
    """Something about the input was guessed or left out, or looks mistaken."""


class SampleWarning(BaserateWarning):
    """The sample is too small to support the answer."""


class UndefinedMeasureWarning(BaserateWarning):
    """A measure is 0/0, and was returned as NaN."""
