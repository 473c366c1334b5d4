"""Errors that end a run. Each is shown as one line, never as a traceback."""


class CrawlerError(Exception):
    """The job could not be done: an unwritable output, a full disk, a damaged job."""

    exit_code = 1


class UsageError(CrawlerError):
    """The user's arguments or settings are wrong."""

    exit_code = 2


def describe(error: BaseException) -> str:
    """Name an error's cause in one line."""
    if isinstance(error, CrawlerError):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    else:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return " ".join(text.split())
