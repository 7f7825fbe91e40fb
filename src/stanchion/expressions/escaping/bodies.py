"""JSON and form bodies."""

import re

from stanchion.expressions.escaping.base import Escaper, Writer, form_encoded, unsafe
from stanchion.expressions.origins import Printed, form_of
from stanchion.expressions.values import is_json, to_json


class _JsonWriter(Writer):
    structure = r'[{\["]'
    in_string = False
    in_escape = False

    def follow(self, text: str) -> None:
        if not text:
            return
        start, self.in_escape = self.in_escape, False
        for token in re.findall(r'(?s)\\.?|"', text[start:]):
            if token == '"':
                self.in_string = not self.in_string
            self.in_escape = token == "\\"

    def escape(self, printed: Printed, following: str) -> str:
        value, text = printed.value, printed.text
        if self.in_escape:
            raise unsafe("the JSON body", "it follows a backslash", "Double the backslash")
        if not self.in_string:
            return text if is_json(value) else to_json(value)
        if form_of(value) in ("json string", "double", "js"):
            # `escapeChar` leaves backslashes and line breaks as they are, so its result may not be enough.
            if is_json(f'"{text}"'):
                return text
            text = value.original
        return to_json(text)[1:-1]


class _FormWriter(Writer):
    structure = "="

    def escape(self, printed: Printed, following: str) -> str:
        return printed.text if form_of(printed.value) == "url" else form_encoded(printed.text)


JSON_BODY: Escaper = _JsonWriter.write
FORM_BODY: Escaper = _FormWriter.write
