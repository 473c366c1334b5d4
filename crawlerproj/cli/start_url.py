"""A site's address as people type it on a command line."""

import re
import shlex
import sys
from pathlib import Path

from crawlerproj.core.errors import UsageError
from crawlerproj.core.urls import redact, repair

_SCHEME = re.compile(r"\W*(https?:|\w+://)", re.IGNORECASE)
_LOCAL = re.compile(r"([^/]*@)?(localhost|\d+(\.\d+){3}|\[.*\]|[^/:]+:(?!443\b)\d+)(?=[:/?]|$)")
_LOOPBACK = re.compile(r"([^/]*@)?(localhost|127(\.\d+){3}|\[::1\])(?=[:/?]|$)")


def is_address(word: str) -> bool:
    """Rather than the name of a command or a spider."""
    return not word.startswith("-") and bool(re.search(r"[.:/]|^localhost$", word))


def start_url(word: str) -> str:
    """Without a scheme it is https, but http for what looks like a server on one's own desk."""
    if _SCHEME.match(word):
        url = word
    elif Path(word).is_file():
        command = "runspider " if word.endswith(".py") else "crawl urls -a file="
        raise UsageError(f"{word} is a file: did you mean {command}{shlex.quote(word)}?")
    elif word.startswith((".", "/")) or Path(word, "job.sqlite").exists():
        raise UsageError(f"{word} is a path, not a URL. For a job, use resume, status or export")
    else:
        url = f"{'http' if _LOCAL.match(word) else 'https'}://{word}"
    if repair(url) is None:
        raise UsageError(f"{redact(word)} is no http or https URL")
    if url != word:
        print(f"Taking {redact(word)} as {redact(url)}", file=sys.stderr)
    if url == f"http://{word}" and not _LOOPBACK.match(word):
        # The spider must see that http is a guess, or it would send credentials in the clear.
        bare = next((each for each in (word, f"{word}/") if repair(each) == repair(url)), None)
        if bare is None:
            raise UsageError(f"write http:// or https:// before {redact(word)}")
        return bare
    return url
