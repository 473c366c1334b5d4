"""Dates and times in a page's text, which change while the page stays the same."""

import re

_MAX_INCIDENTAL = 4
"""On a page with more, such as a timetable, the dates are the content."""

_YEAR = r"(?:19|20)\d\d"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\ ?[ap]m\b)?(?:z|\ ?[+-]\d\d:?\d\d)?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_NAME = r"[^\W\d]{3,12}\.?"  # Of a month or a weekday, in any language.
_DATE_OR_TIME = re.compile(
    rf"""
    (?<![a-z0-9]) (?:
        (?:{_NAME},\ )? (?:
              {_YEAR}[-/.年]\d\d?[-/.月]\d\d?日?                     # 2025-03-04
            | \d\d?[-/.]\d\d?[-/.]{_YEAR}                            # 4.3.2025
            | {_DAY}[ -](?:de\ |of\ )?{_NAME},?[ -](?:de\ )?{_YEAR}  # 4 March 2025
            | {_NAME}\ {_DAY},?\ {_YEAR}                             # March 4, 2025
        )
        | {_NAME}\ {_NAME}\ {_DAY}\ {_TIME}\ (?:[a-z]+\ )?{_YEAR}    # Tue Mar 4 09:15:02 UTC 2025
        | {_TIME}
    )
    | t{_TIME}                                                       # After 2025-03-04
    """,
    re.VERBOSE,
)
# The pattern above is slow, so it is tried only within reach of a year or of minutes.
_CLUE = re.compile(rf"{_YEAR}|:\d\d")
_REACH = 40


def without_incidental_dates(text: str) -> str:
    """`text` is in lower case, with single spaces between words."""
    kept: list[str] = []
    end = 0
    for clue in _CLUE.finditer(text):
        if clue.start() < end:
            continue
        date = _DATE_OR_TIME.search(text, max(end, clue.start() - _REACH), clue.end() + _REACH)
        if date and date.start() <= clue.start():
            if len(kept) == _MAX_INCIDENTAL:
                return text
            kept.append(text[end : date.start()])
            end = date.end()
    return " ".join([*kept, text[end:]])
