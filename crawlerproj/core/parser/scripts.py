"""The URLs that a script imports."""

import re
from collections.abc import Iterator

# What cannot hold an import is matched too, so that the search passes over it. A slash begins a
# regular expression where no value stands before it.
_TOKEN = re.compile(
    r"""/(?:/[^\n]*+|\*(?s:.*?)(?:\*/|\Z))
    | "(?:[^"\\\n]++|\\(?s:.))*+"? | '(?:[^'\\\n]++|\\(?s:.))*+'? | `(?:[^`\\]++|\\(?s:.))*+`?
    | /(?:(?<=[(,=:\[!&|?{;]/)|(?<=[(,=:\[!&|?{;][ ]/)|(?<=return/)|(?<=return[ ]/))
      (?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)*+/?
    | import(?<![\w$.]import)\s*+(?:
        \(\s*+(?P<called>"[^"\n]*+"|'[^'\n]*+')(?=\s*+[,)]) | (?P<bare>"[^"\n]*+"|'[^'\n]*+'))
    | from(?<=[\s}*]from)\s*+(?P<named>"[^"\n]*+"|'[^'\n]*+')""",
    re.VERBOSE,
)
_MAY_IMPORT = re.compile(r"""(?:import|from)[\s(]*+["'](?:\.{0,2}/|https?:)""")


def imports_of(script: str) -> Iterator[tuple[str, int]]:
    """Yield each imported URL, unresolved, with its offset. A bare name is no URL."""
    if _MAY_IMPORT.search(script):
        for token in _TOKEN.finditer(script):
            if token.lastgroup and is_url_specifier(href := token[token.lastgroup][1:-1]):
                yield href, token.start()


def is_url_specifier(specifier: str) -> bool:
    return specifier.startswith(("/", "./", "../", "http://", "https://"))
