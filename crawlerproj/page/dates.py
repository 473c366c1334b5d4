"""Dates and times in a page's text, which change while the page stays the same.

The text is in lower case, with single spaces between words.
"""

import re
from itertools import islice

_MAX_INCIDENTAL = 4
"""On a page with more, such as a timetable, the dates are the content."""

_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_TIME = r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?(?:\ ?[ap]m\b)?(?:z|\ ?[+-]\d\d:?\d\d)?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_MONTH_IN_ANY_LANGUAGE = r"[^\W\d]{3,12}\.?"
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b"
# A pattern that starts with a class of characters is searched for much faster than one with "\b".
_DATE = re.compile(
    rf"""
    (?P<before>[^a-z0-9]) (?=\d|jan|feb|ma[ry]|apr|ju|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|s[au])
    (?: ,?\ ? (?:
          \d{{4}}(?P<a>[-/.])\d\d?(?P=a)\d\d?(?:t(?:{_TIME})?)?        # 2025-03-04T09:15:02Z
        | \d{{4}}[-/][01]\d\b                                          # 2025-03
        | \d{{4}}年(?:\d\d?月)?(?:\d\d?日)?
        | \d\d?(?P<b>[-/.])\d\d?(?P=b)\d{{2,4}}                        # 4.3.2025
        | {_TIME}(?:(?:\ [a-z]{{3,4}})?\ {_YEAR})?                     # 09:15:02 UTC 2025
        | \d+\.\d+\ ?(?:m?s|sec\w*)\b                                  # 0.03 seconds
        | {_DAY}[ -](?:de\ |of\ )?{_MONTH_IN_ANY_LANGUAGE},?[ -](?:de\ )?{_YEAR}
        | {_DAY}\ {_MONTH}(?:,?\ \d{{4}})?                             # 4 March
        | {_MONTH}(?:\ {_DAY}\b)?(?:,?\ \d{{4}})?                      # March 4, 2025
        | {_WEEKDAY}
    )){{1,4}}
    """,
    re.VERBOSE,
)
_YEAR_OR_MINUTES = re.compile(rf"{_YEAR}|:\d\d")


def without_dates(text: str) -> str:
    """Leave out all that may be a date or a time, even a bare "may" or "monday"."""
    return _DATE.sub(r"\g<before> ", f"\n{text}")


def without_incidental_dates(text: str) -> str:
    """Leave out the dates that have a year or a time of day, if there are only a few."""
    text = f"\n{text}"
    found = (date for date in _DATE.finditer(text) if _YEAR_OR_MINUTES.search(date[0]))
    dates = list(islice(found, _MAX_INCIDENTAL + 1))
    for date in reversed(dates) if len(dates) <= _MAX_INCIDENTAL else ():
        text = f"{text[: date.end('before')]} {text[date.end() :]}"
    return text
