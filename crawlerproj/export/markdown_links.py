"""Changing where the links of a Markdown text lead."""

import re
from collections.abc import Callable

_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# Code and escapes are matched only to be passed over.
_LINK = re.compile(
    r"""
      (?P<fence>`{3,}+|~{3,}+) .*? (?P=fence)
    | (?P<ticks>`++) (?:(?!\n\n).)*? (?<!`)(?P=ticks)(?!`) | `++ | ~++ | \\.
    | (?P<before> \]\( | ^\[[^^\]\n]++\]:\ (?=\S+(?:$|\ ["'])) )
      (?P<target> <[^<>\n]*+> | (?: [^\s()\\] | \\. | \([^\s()]*+\) )++ )
    | <(?P<bare> https?://[^\s<>\[\]]++ )>
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def relink(markdown: str, new_target: Callable[[str], str | None]) -> str:
    """Replace each link's target for which `new_target` gives another."""

    def replace(match: re.Match[str]) -> str:
        old = match["bare"] or match["target"]
        if not (old and (new := new_target(_ESCAPE.sub(r"\1", old).strip("<>")))):
            return match[0]
        new = re.sub(r"[()|\\]", r"\\\g<0>", new)
        return f"[{old}]({new})" if match["bare"] else match["before"] + new

    return _LINK.sub(replace, markdown)
