"""What is wrong with a site, worked out from a job.

`survey` runs the steps in order: `graph` takes the job's URLs, `archived` adds the links in their
bodies, and `reach` finds what the site still leads to. `coverage`, `link_checks` and `page_checks`
then give the `findings`, which `history` compares with the previous audit's. `terminal` and
`outputs` show them.
"""

from crawlerproj.audit.ignoring import Ignored
from crawlerproj.audit.outputs import ReportFile, opened, report_files
from crawlerproj.audit.survey import Survey, SurveyOptions, survey_job
from crawlerproj.audit.terminal import report_lines

__all__ = [
    "Ignored",
    "ReportFile",
    "Survey",
    "SurveyOptions",
    "opened",
    "report_files",
    "report_lines",
    "survey_job",
]
