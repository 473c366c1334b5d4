"""Plain text that stays plain text in Markdown."""

import re

_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<![^\W_])_|&(?=#?\w+;)|^[#>=+-]", re.MULTILINE)


def markdown_text(text: str) -> str:
    """Escape what Markdown would read as a link, a tag, code, emphasis or the start of a block."""
    return _MARKUP.sub(r"\\\g<0>", text)


def fenced(text: str) -> str:
    """Make a code block of it, with a fence that no line of it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text.rstrip()}\n{fence}"
