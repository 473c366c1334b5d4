"""Where a job and its archive live."""

import logging
import os
import re
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from crawlerproj.core.errors import UsageError
from crawlerproj.frontier.jobs import is_shared
from crawlerproj.frontier.protocol import ARCHIVE_FOLDER

logger = logging.getLogger(__name__)

STORE_NOTE = "content_store"


def choose_job(frontier_url: object, folder: object, spider_name: str) -> str:
    """A redis:// URL or a folder. Without either, a new folder under crawls/."""
    if frontier_url:
        if not is_shared(str(frontier_url)):
            raise UsageError("FRONTIER_URL must be a redis:// or rediss:// URL")
        return str(frontier_url)
    if folder:
        if "://" in str(folder):
            raise UsageError("JOBDIR must be a folder; a redis:// URL goes in FRONTIER_URL")
        return str(folder)
    name = re.sub(r"[^\w.-]", "_", spider_name)
    return str(_jobs_folder() / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def _jobs_folder() -> Path:
    """Return crawls/, or if that cannot be written, a folder that is this user's alone."""
    here = Path("crawls")
    with suppress(OSError), tempfile.TemporaryDirectory(dir=here if here.exists() else "."):
        return here
    try:
        state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
        (folder := Path(state, "crawlerproj")).mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # A container's user may have no home.
        folder = Path(tempfile.mkdtemp(prefix="crawlerproj-"))
    logger.warning("crawls/ cannot be written here, so the job is kept in %s", folder)
    return folder


def choose_store(job: str, wanted: object, remembered: str | None) -> str:
    """The content store as the job's note holds it. A relative path is within the job folder."""
    if not wanted:
        if remembered is None and is_shared(job):
            raise UsageError(
                "a shared crawl needs CONTENT_STORE, a folder or s3:// URL that all workers "
                "reach, or WARC_ENABLED=0"
            )
        return remembered or ARCHIVE_FOLDER
    store = str(wanted).rstrip("/") or "/"
    if "://" not in store:
        path = Path(store).expanduser().resolve()
        inside = not is_shared(job) and path.is_relative_to(Path(job).resolve())
        store = str(path.relative_to(Path(job).resolve()) if inside else path)
    if remembered not in (None, store):
        moved = "://" not in remembered and not Path(store_location(job, remembered)).exists()
        if not moved:
            raise UsageError(f"this job's archive is in {remembered}: leave CONTENT_STORE out")
    return store


def store_location(job: str, store: str) -> str:
    return store if "://" in store or Path(store).is_absolute() else str(Path(job, store))
