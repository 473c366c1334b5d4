"""Telling a secret by its name, and hiding it in a setting, an argument or a command."""

import json
import re
from ast import literal_eval
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from crawlerproj.core.urls import redact

HIDDEN = "***"

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORDS = re.compile(
    r"\b(\w*(passw(or)?d|secret|token|apikey|accesskey|sessid|nonce|[cx]srf)|passwords|secrets|pass(phrase|code)?"
    r"|pwd?|o?auth|authorization|bearer|jwt|otp|cookies?|cred(ential)?s?|sig(nature)?|dsn|webhook"
    r"|session ?id|api keys|(?<!sort )(?<!cache )(?<!primary )(?<!unique )key|headers?$)\b"
)
_ABOUT_A_SECRET = re.compile(r"\b(file|path|dir|enabled|debug|encoding|type|name|user|limit)$")
"""The last word of a name such as COOKIES_FILE."""
_PROXY_LOGIN = re.compile(r"@|:\d+:[^:\s]+:")
_PARAMETER = re.compile(r"(?<![\w%-])([\w%][\w%-]*+)=")
_KEY_AS_USER = re.compile(r"(?<=://)[^\s/:?#@]+:?@(?![^\s/?#]*@)")
_ASSIGNMENT_FLAG = re.compile(r"-[sa]=?|--s(?:et?)?(?:=|$)")


def is_secret_name(name: str) -> bool:
    """Judge a name by its words: `apiKey` and `DB_PASS` are secrets, and `passengers` is none."""
    words = " ".join(_WORD.findall(name)).lower()
    return bool(_SECRET_WORDS.search(words)) and not _ABOUT_A_SECRET.search(words)


def hide_in_text(text: str) -> str:
    """Hide the passwords of URLs, and the values of secret parameters such as `?token=`."""
    text = redact(_KEY_AS_USER.sub(f"{HIDDEN}@", text))
    text = re.sub(r"[^\s,]+", lambda entry: redact(entry[0]), text)  # They may lack a scheme.
    for name in set(filter(is_secret_name, _PARAMETER.findall(text))):
        text = re.sub(rf"(?<![\w%-]){name}=[\w%+/-][^\s&;#'\"]*", f"{name}={HIDDEN}", text)
    return text


def hide_in_value(name: str, value: object) -> object:
    """Return a named value with its secrets hidden, also those deep in a JSON text or a dict."""
    if is_secret_name(name):
        return HIDDEN
    if isinstance(value, Mapping):
        # A key with a dot is a host, a file or a class, and says nothing of its value.
        return {k: hide_in_value("" if "." in str(k) else str(k), v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [hide_in_value(name, each) for each in value]
    if not isinstance(value, str):
        return value
    if (parsed := _structure_in(value)) is not None:
        hidden = json.dumps(hide_in_value(name, parsed))
        return hidden if HIDDEN in hidden else value
    return HIDDEN if "prox" in name.lower() and _PROXY_LOGIN.search(value) else hide_in_text(value)


def hide_in_command(words: Sequence[str]) -> list[str]:
    """Return a command's words with their secrets hidden, however `-a` and `-s` are spelled."""
    hidden = []
    for before, word in pairwise(["", *words]):
        flag = _ASSIGNMENT_FLAG.match(word)
        name, _, value = word[flag.end() if flag else 0 :].partition("=")
        if value and (flag or _ASSIGNMENT_FLAG.fullmatch(before)):
            hidden.append(f"{word.removesuffix(value)}{hide_in_value(name, value)}")
        else:
            is_selector = before == "--field" or word.startswith("--field=")
            hidden.append(word if is_selector else hide_in_text(word))
    return hidden


def _structure_in(text: str) -> object:
    """Return the object or list that the text spells, in JSON or in Python. Otherwise, None."""
    for parse in (json.loads, literal_eval) if text.lstrip().startswith(("{", "[")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return json.loads(json.dumps(parse(text)))
    return None
