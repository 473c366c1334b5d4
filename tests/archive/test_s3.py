import base64
import hashlib
from dataclasses import replace

import pytest

from crawlerproj.archive import S3Options, open_archive
from crawlerproj.archive import s3 as s3_module
from crawlerproj.archive.writer import ArchiveWriter
from crawlerproj.core.errors import CrawlerError, UsageError
from tests.archive.samples import SITE, Job, assert_accepted, exchange, prose
from tests.support import reset, sequence, status
from tests.support.s3 import S3Server, s3  # noqa: F401


def test_pages_go_to_a_real_bucket_and_come_back(s3, tmp_path, monkeypatch):  # noqa: F811
    location = s3.new_location()
    job = Job(tmp_path / "job", location, s3=s3.options)
    job.visit("/a", prose(1, 5000))
    job.visit("/copy", prose(1, 5000))

    # Before the writer is closed: one object a batch, and nothing else.
    assert len(s3.download(location, tmp_path / "copy")) == 2
    assert_accepted(tmp_path / "copy")
    for name, value in s3.settings.items():
        monkeypatch.setenv(name, value)
    with open_archive(job.save()) as archive:
        assert archive.get(f"{SITE}/copy").html() == prose(1, 5000)

    with pytest.raises(CrawlerError, match=r"cannot write the archive in s3://.*Signature"):
        ArchiveWriter(location, s3=replace(s3.options, secret_access_key="wrong"))


def test_uploads_carry_the_checksum_that_object_lock_needs_and_no_other(flaky_bucket):
    site, writer = flaky_bucket(200)
    writer.write([exchange()], {})
    probe, upload = (request for request in site.log if request.method == "PUT")
    for request in (probe, upload):
        assert (
            base64.b64decode(request.headers["content-md5"]) == hashlib.md5(request.body).digest()
        )
    sent = upload.headers
    assert [name for name in sent if "checksum" in name or "trailer" in name] == []
    assert "content-encoding" not in sent


@pytest.fixture
def flaky_bucket(serve, monkeypatch):
    """A writer whose uploads get the given answers in turn."""
    monkeypatch.setattr(s3_module, "UPLOAD_WAITS", (0.01, 0.02))

    def start(*answers):
        site = serve({"*": 200})
        writer = ArchiveWriter("s3://bucket/jobs/one/", s3=S3Server(site.url("")).options)
        site.routes["*"] = sequence(*answers)
        return site, writer

    return start


def uploads(site):
    return [path for path in site.log.hits().elements() if path.endswith(".warc.gz")]


def test_a_failed_upload_is_retried_and_logged(flaky_bucket, caplog):
    site, writer = flaky_bucket(503, reset(), 200)
    [capture] = writer.write([exchange()], {})

    assert uploads(site) == [f"/bucket/jobs/one/{capture.file}"] * 3
    first, second = caplog.messages
    assert first.startswith(f"Cannot upload s3://bucket/jobs/one/{capture.file}: ")
    assert (first[-23:], second[-23:]) == ("Trying again in 0.01 s.", "Trying again in 0.02 s.")


@pytest.mark.parametrize(("code", "tries"), [(500, 3), (403, 1)])
def test_an_upload_that_keeps_failing_or_is_refused_raises(flaky_bucket, code, tries):
    site, writer = flaky_bucket(status(code))
    with pytest.raises(CrawlerError, match=f"cannot upload s3://bucket/jobs/one/crawl-.*{code}"):
        writer.write([exchange()], {})
    assert len(uploads(site)) == tries


def test_settings_given_as_text_are_understood_and_secrets_are_not_shown():
    settings = {"AWS_SECRET_ACCESS_KEY": "hush", "AWS_USE_SSL": "False", "AWS_VERIFY": "0"}
    options = S3Options.from_settings(settings.get)
    assert options == S3Options(secret_access_key="hush", use_ssl=False, verify=False)
    assert "hush" not in repr(options)
    assert S3Options.from_settings({"AWS_VERIFY": "ca.pem"}.get) == S3Options(verify="ca.pem")


@pytest.mark.parametrize("location", ["s3://", "s3://key:hush@bucket/prefix"])
def test_a_location_needs_a_plain_bucket(location):
    with pytest.raises(UsageError, match="must be s3://bucket/prefix") as raised:
        ArchiveWriter(location)
    assert "hush" not in str(raised.value)
