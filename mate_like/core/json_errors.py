"""Names the usual slips in JSON, which Python's own messages only place."""

import json
import re

# Text that was copied from a web page has these faults, in YAML too.
CODE_FENCE = "remove the Markdown code fence (```)"
NO_BREAK_SPACE = "replace each no-break space with a plain one"

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_CLOSERS = {"{": "}", "[": "]"}
_WORDS = {"true": "true", "false": "false", "none": "null", "null": "null"}


def explain(error: json.JSONDecodeError) -> str:
    """A line number, a column and the cause, without a full stop."""
    text = error.doc
    place, cause = _find_cause(text, error.pos, error.msg)
    line, column = text.count("\n", 0, place) + 1, place - text.rfind("\n", 0, place)
    return f"line {line}, column {column}: {cause}"


def _find_cause(text: str, place: int, message: str) -> tuple[int, str]:
    before, rest = text[:place].rstrip(), text[place:]
    if message.startswith(("Unterminated string", "Invalid control")):
        return place, "unclosed string, or a tab or line break in one"
    if message.startswith("Invalid \\"):
        return place, "a backslash in a string must be doubled"
    if not text.strip():
        return place, "it is empty"
    if "trailing comma" in message:  # Python 3.13 and later
        return place, "trailing comma; remove it"
    if before.endswith(",") and rest.startswith(("}", "]")):
        return len(before) - 1, "trailing comma; remove it"
    if rest.startswith(("//", "/*", "#")):
        return place, "JSON has no comments; remove this one"
    if rest.startswith("```"):
        return place, CODE_FENCE
    if rest.startswith("\xa0"):
        return place, NO_BREAK_SPACE
    if rest.startswith("'"):
        return place, "JSON needs double quotes, not single quotes"
    if rest.startswith(tuple("\u201c\u201d\u201e\u2018\u2019")):
        return place, "JSON needs straight double quotes, not curly quotes"
    if message == "Extra data":
        return place, f"extra text after the end of the value: {rest[:20]!r}"
    if (opener := _innermost_bracket(before)) is not None:
        closer = _CLOSERS[before[opener]]
        if not rest or (rest[0] in "]}" and rest[0] != closer):
            return opener, f"unclosed bracket: this '{before[opener]}' has no '{closer}'"
    return place, _unexpected(before, rest, message)


def _unexpected(before: str, rest: str, message: str) -> str:
    word = re.match(r"[^\W\d]\w{0,40}", rest)
    if message.startswith("Expecting property name") and word:
        return f"the key {word[0]} needs double quotes"
    if message == "Expecting value" and word:
        spelling = _WORDS.get(word[0].lower())
        return f"write {word[0]} as {spelling}" if spelling else f"{word[0]} needs double quotes"
    if message.startswith("Expecting ':'"):
        return "missing colon after the key"
    if message.startswith("Expecting ','"):
        if re.match(r"\d[\d._]", before[-1:] + rest[:1]):
            return "a number has a leading zero, a separator or a point without digits"
        return "missing comma before this, or an unclosed bracket"
    return f"{message[0].lower()}{message[1:]}, but found {rest[:20]!r}"


def _innermost_bracket(text: str) -> int | None:
    """The place of the last bracket that is still open at the end of a valid start of JSON."""
    blanked = _STRING.sub(lambda string: " " * len(string[0]), text)
    opened = []
    for bracket in re.finditer(r"[][{}]", blanked):
        if bracket[0] in _CLOSERS:
            opened.append(bracket.start())
        else:
            opened.pop()
    return opened[-1] if opened else None
