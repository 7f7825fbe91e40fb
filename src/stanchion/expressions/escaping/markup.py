"""XML and HTML bodies."""

import re

from stanchion.expressions.escaping.base import Escaper, Writer, unsafe
from stanchion.expressions.origins import Printed, form_of

_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_QUOTES = str.maketrans({'"': "&quot;", "'": "&#39;"})
# An XML parser would turn these into a line feed, or into spaces in an attribute.
_RETURN = str.maketrans({"\r": "&#13;"})
_SPACING = str.maketrans({"\n": "&#10;", "\t": "&#9;"})
_NEW_SECTION = "]]><![CDATA["
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_REMEMBERED = 256


class _XmlWriter(Writer):
    structure = "<"
    language = "the XML body"
    # For each place, what ends it. A match leads to the place that its group names.
    exits = {  # noqa: RUF012
        "text": r"(?P<comment><!--)|(?P<cdata><!\[CDATA\[)|(?P<tag><)",
        "tag": r"""(?P<double>")|(?P<single>')|(?P<text>>)""",
        "double": '(?P<tag>")',
        "single": "(?P<tag>')",
        "comment": "(?P<text>-->)",
        "cdata": r"(?P<text>\]\]>)",
    }
    place = "text"
    recent = ""  # the end of what has been written in this place

    def follow(self, text: str) -> None:
        position = 0
        while match := re.compile(self.exits[self.place]).search(text, position):
            self.move(str(match.lastgroup), self.recent + text[position : match.start()])
            self.recent, position = "", match.end()
        self.recent = (self.recent + text[position:])[-_REMEMBERED:]

    def move(self, place: str, passed: str) -> None:
        self.place = place

    def escape(self, printed: Printed, following: str) -> str:
        text = printed.text
        if re.search(_NOT_XML, text):
            raise unsafe(self.language, "it holds a control character")
        if self.place == "cdata":
            before = _NEW_SECTION * (self.recent.endswith("]") and text.startswith(("]", ">")))
            after = _NEW_SECTION * (text.endswith("]") and following.startswith((">", "]>")))
            return before + text.replace("]]>", f"]]{_NEW_SECTION}>") + after
        if self.place == "tag" and not re.fullmatch(r"[\w.:-]*", text):
            raise unsafe(self.language, "inside a tag and outside quotes it can only be a name")
        if self.place == "comment" and "--" in self.recent[-1:] + text + following[:1]:
            raise unsafe(self.language, "a comment cannot hold '--'")
        return text if form_of(printed.value) == "markup" else self.entities(text)

    def entities(self, text: str) -> str:
        text = text.translate(_IN_TEXT | _RETURN)
        return text.translate(_QUOTES | _SPACING) if self.place in ("double", "single") else text


class _HtmlWriter(_XmlWriter):
    language = "the HTML body"
    exits = _XmlWriter.exits | {
        "text": r"(?P<comment><!--)|(?P<tag><(?=[A-Za-z/!]|\Z))",
        "code": r"(?i)(?P<tag><(?=/script|/style))",
    }
    element = ""
    attribute = ""

    def move(self, place: str, passed: str) -> None:
        if self.place == "tag":
            self.element = self.element or "".join(passed.lower().split()[:1])
            self.attribute = "".join(passed.lower().replace("=", " ").split()[-1:])
            if place == "text":
                place = "code" if self.element in ("script", "style") else place
                self.element = ""
        self.place = place

    def escape(self, printed: Printed, following: str) -> str:
        attribute = self.attribute if self.place in ("double", "single") else ""
        is_code = self.place == "code" or attribute.startswith("on") or attribute in ("style", "srcdoc")
        if is_code and not re.fullmatch(r"[\w .,#%-]*", printed.text):
            raise unsafe(self.language, "in a script or a style it can only be words and numbers")
        if self.place == "tag" and ":" in printed.text:
            raise unsafe(self.language, "an attribute's value needs quotes around it")
        if attribute in ("href", "src", "action", "formaction", "background"):
            address = re.sub(r"\s", "", self.recent + printed.text + following[:1]).lower()
            if address.startswith(("javascript:", "vbscript:", "data:text")):
                raise unsafe(self.language, "it lands in a link that runs a script")
        return super().escape(printed, following)

    def entities(self, text: str) -> str:
        return text.translate(_IN_TEXT | _QUOTES)


XML_BODY: Escaper = _XmlWriter.write
HTML_BODY: Escaper = _HtmlWriter.write
