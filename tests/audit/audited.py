"""The audit of a made job, in forms that are short to compare."""

from contextlib import closing
from functools import partial

from crawlerproj.audit import (
    SurveyOptions,
    opened,
    report_files,
    report_lines,
    survey_job,
)
from crawlerproj.audit.charts import charts
from crawlerproj.audit.tables import tables
from crawlerproj.audit.terminal import closing_lines, finding_lines
from crawlerproj.frontier.jobs import read_job
from tests.support.made_job import SITE

ABOUT_TEXTS = ("missing-", "repeated-", "duplicate")


def links(*hrefs):
    return "".join(f'<a href="{href}">link</a>' for href in hrefs)


def short(value, root=SITE):
    """With paths for the site's URLs."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(short(each, root) for each in value)
    return value.replace(root, "") if isinstance(value, str) else value


class Audited:
    def __init__(self, job, *outputs, root=SITE, **options):
        self.short = partial(short, root=root)
        options = SurveyOptions(**{"processes": 1, **options})
        with (
            closing(read_job(job)) as reader,
            opened(report_files(list(map(str, outputs)))) as write,
            survey_job(reader, job, options) as survey,
        ):
            write(survey)
            self.survey = survey
            self.findings = list(survey.findings.select())
            self.tables = {table.name: table for table in tables(survey)}
            self.rows = {name: self.short(list(table.rows)) for name, table in self.tables.items()}
            self.charts = {chart.title: chart for chart in charts(survey)}
            self.lines = self.short(list(finding_lines(survey)))
            self.first_line = self.short(report_lines(survey, lists_findings=True)[0])
            self.closing = closing_lines(survey)
            self.to_store = survey.history.to_store()

    @property
    def about_links(self):
        """The pages of most tests have no title or description, and are much alike."""
        return sorted(
            self.short((each.severity, each.kind, each.url))
            for each in self.findings
            if not each.kind.startswith(ABOUT_TEXTS)
        )

    @property
    def gaps(self):
        return [f"{e.severity}: {self.short(e.detail)}" for e in self.findings if e.kind == "job"]

    @property
    def errors(self):
        return [url for severity, _, url in self.about_links if severity == "error"]

    def details(self, kind):
        return {
            self.short(each.url): self.short(each.detail)
            for each in self.findings
            if each.kind == kind
        }

    def found_on(self, url):
        [finding] = [
            each for each in self.findings if self.short(each.url) == url and each.found_on
        ]
        return self.short([source[:2] for source in finding.found_on])

    def clicks(self):
        return {row[0]: row[4] for row in self.rows["urls"]}

    def bars(self, title):
        return {bar.label: bar.value for bar in self.charts[title].bars}
