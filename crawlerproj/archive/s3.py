"""WARC files as objects in an S3 bucket."""

import base64
import hashlib
import logging
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO, TypeVar

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.urls import redact

logger = logging.getLogger(__name__)

T = TypeVar("T")

UPLOAD_WAITS: tuple[float, ...] = (1, 2, 4, 8, 15, 30, 60, 60, 60, 60)
"""Seconds between tries. A running crawl sits out a five-minute outage."""
BRIEF_WAITS: tuple[float, ...] = (0.5, 1)
"""The same for a user who is waiting: at start-up, and when reading."""

_PASSING_CODES = frozenset({"RequestTimeout", "BadDigest", "IncompleteBody", "OperationAborted"})
_SWITCH = {"1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True, slots=True, kw_only=True)
class S3Options:
    """How to reach S3. What is None comes from the environment, as in any AWS tool."""

    access_key_id: str | None = None
    secret_access_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    endpoint_url: str | None = None
    region_name: str | None = None
    use_ssl: bool = True
    verify: bool | str | None = None
    """False to accept any certificate, or the path of a CA bundle."""

    @classmethod
    def from_settings(cls, get: Callable[[str], Any]) -> "S3Options":
        """Read Scrapy's AWS_* settings, which are texts when they come from `-s`."""
        verify = get("AWS_VERIFY")
        return cls(
            access_key_id=get("AWS_ACCESS_KEY_ID") or None,
            secret_access_key=get("AWS_SECRET_ACCESS_KEY") or None,
            session_token=get("AWS_SESSION_TOKEN") or None,
            endpoint_url=get("AWS_ENDPOINT_URL") or None,
            region_name=get("AWS_REGION_NAME") or None,
            use_ssl=_SWITCH.get(str(get("AWS_USE_SSL")).lower(), True),
            verify=_SWITCH.get(str(verify).lower(), verify or None),
        )


FROM_ENVIRONMENT = S3Options()


class S3Store:
    """An object cannot grow, and a row must wait for its body: so each batch is one object."""

    is_remote = True
    batch_seconds = 5.0

    def __init__(self, location: str, options: S3Options) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        if not self._bucket or "@" in self._bucket:
            raise UsageError(f"CONTENT_STORE must be s3://bucket/prefix, not {redact(location)}")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._location = f"s3://{self._bucket}/{self._prefix}"
        self._client = _connect(options)

    def prepare(self) -> None:
        probe = f".write-check-{secrets.token_hex(4)}"
        _persist(
            f"write the archive in {self._location}", lambda: self._put(probe, b""), BRIEF_WAITS
        )
        with suppress(Exception):  # A crawl does not need the right to delete.
            self._client.delete_object(**self._address(probe))

    def append(self, file: str, data: bytes) -> None:
        _persist(f"upload {self._location}{file}", lambda: self._put(file, data), UPLOAD_WAITS)

    def finish(self) -> None:
        """An object is whole from the moment that it exists."""

    def read(self, file: str, offset: int, length: int) -> bytes:
        with self.open(file, offset, offset + length) as stream:
            stream.seek(offset)
            return stream.read(length)

    def open(self, file: str, start: int = 0, end: int | None = None) -> BinaryIO:
        """Downloaded at once, since S3 hangs up on a slow reader."""

        def download() -> BinaryIO:
            span = f"bytes={start}-{'' if end is None else end - 1}"
            body = self._client.get_object(**self._address(file), Range=span)["Body"]
            with ExitStack() as unless_whole:
                copy = unless_whole.enter_context(tempfile.TemporaryFile())
                copy.seek(start)
                shutil.copyfileobj(body, copy)
                copy.seek(0)
                unless_whole.pop_all()
            return copy

        return _persist(f"read the archive file {self._location}{file}", download, BRIEF_WAITS)

    def close(self) -> None:
        self._client.close()

    def _put(self, file: str, data: bytes) -> None:
        # A bucket with Object Lock requires a checksum, and this is the one that all stores know.
        digest = hashlib.md5(data, usedforsecurity=False).digest()
        self._client.put_object(
            **self._address(file),
            Body=data,
            ContentType="application/gzip",
            ContentMD5=base64.b64encode(digest).decode(),
        )

    def _address(self, file: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + file}


def _connect(options: S3Options) -> Any:
    try:
        from boto3.session import Session
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError
    except ImportError:
        raise UsageError("an s3:// store needs the `s3` extra: crawlerproj[s3]") from None
    # At DEBUG, botocore logs each request with its session token.
    logging.getLogger("botocore").setLevel(logging.WARNING)
    try:
        return Session().client(
            "s3",
            aws_access_key_id=options.access_key_id,
            aws_secret_access_key=options.secret_access_key,
            aws_session_token=options.session_token,
            endpoint_url=options.endpoint_url,
            region_name=options.region_name,
            use_ssl=options.use_ssl,
            verify=options.verify,
            config=Config(
                connect_timeout=10,
                # `_persist` does the retrying, so that the log can say what is going on.
                retries={"total_max_attempts": 1},
                # Some S3-compatible stores refuse boto3's own checksums, or store them as data.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
        )
    except (BotoCoreError, ValueError) as error:
        raise UsageError(f"the S3 settings are wrong: {redact(describe(error))}") from error


def _persist(action: str, call: Callable[[], T], waits: tuple[float, ...]) -> T:
    from botocore.exceptions import BotoCoreError, ClientError

    remaining = iter(waits)
    while True:
        try:
            return call()
        except (BotoCoreError, ClientError) as error:
            cause = redact(" ".join(str(error).split()))
            wait = next(remaining, None)
            if wait is None or not _may_pass(error):
                raise CrawlerError(f"cannot {action}: {cause}") from error
            logger.warning("Cannot %s: %s. Trying again in %g s.", action, cause, wait)
            time.sleep(wait)


def _may_pass(error: Exception) -> bool:
    """Whether this is an outage, rather than a wrong key or a missing bucket."""
    from botocore import exceptions

    if isinstance(error, exceptions.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        code = error.response.get("Error", {}).get("Code")
        return bool(status >= 500 or status in (408, 429) or code in _PASSING_CODES)
    return not isinstance(error, exceptions.NoCredentialsError | exceptions.ParamValidationError)
