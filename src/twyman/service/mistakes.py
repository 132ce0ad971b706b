"""A refusal that knows which fields of a form it is about."""

from collections.abc import Mapping

from twyman.errors import InputError

WHOLE = ""  # stands for a field, for what concerns no one field


class FieldError(InputError):
    def __init__(self, fields: Mapping[str, str]) -> None:
        super().__init__("\n".join(fields.values()))
        self.fields = dict(fields)
