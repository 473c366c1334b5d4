"""Redis and S3 together: a worker's own disk holds nothing."""

from crawlerproj.archive import open_archive
from crawlerproj.samplesite import SampleWeb, serve
from tests.support.cli import settings, start_scrapy
from tests.support.redis import redis_server  # noqa: F401
from tests.support.s3 import s3  # noqa: F401


def test_two_workers_share_one_bucket(redis_server, s3, tmp_path):  # noqa: F811
    job = redis_server.url("on-s3")
    home = tmp_path / "home"
    home.mkdir()
    options = settings(FRONTIER_URL=job, CONTENT_STORE=s3.new_location(), **s3.settings)
    with serve(SampleWeb(hosts=8, pages=200)) as web:
        (tmp_path / "seeds.txt").write_text("\n".join(web.start_urls))
        arguments = ["crawl", "web", "-a", "file=../seeds.txt", "-s", "DOWNLOAD_DELAY=0.1"]
        workers = [start_scrapy(*arguments, *options, cwd=home) for _ in range(2)]
        try:
            said = [worker.communicate(timeout=100)[1] for worker in workers]
        finally:
            for worker in workers:
                worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0], said
    assert s3.settings["AWS_SECRET_ACCESS_KEY"] not in "".join(said)
    assert list(home.iterdir()) == []
    with open_archive(job, s3=s3.options) as archive:
        pages = [page.url for page in archive if page.row["title"] in page.html()]
    assert sorted(pages) == sorted(web.urls)
