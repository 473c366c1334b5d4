"""Exporting a made job, and the tools that judge an archive."""

import json
from pathlib import Path

from crawlerproj.export.job import Selection, export
from tests.archive.samples import Job
from tests.support import need

TOOLS = Path(__file__).parents[2] / ".tools"


def exported(job: Job, **selection) -> list[dict]:
    target = job.folder / "out.json"
    count = export(job.save(), str(target), Selection(**selection))
    rows = json.loads(target.read_text())
    assert count.written == len(rows)
    return rows


def tool(package: str, program: str) -> Path:
    """From the environment that .ci/run makes for the package."""
    return need(TOOLS / package / "bin" / program)
