"""Where credentials go, and what the archive keeps of a request."""

import gzip

from pytest_twisted import ensureDeferred

from tests.support import page


@ensureDeferred
async def test_only_an_origin_that_was_typed_with_http_gets_credentials(crawl, serve, tmp_path):
    site = serve(page(), hosts=2)
    guessed, typed = site.hosts
    cookies = tmp_path / "cookies.txt"
    cookies.write_text("".join(f"{host}\tFALSE\t/\tFALSE\t0\tid\ts3cret\n" for host in site.hosts))
    bare = [site.url("/", host).removeprefix("http://") for host in site.hosts]
    await crawl(
        "urls",
        urls=[*bare, site.url("/", typed)],
        COOKIES_FILE=str(cookies),
        DEFAULT_REQUEST_HEADERS={"X-Api-Key": "s3cret"},
    )
    assert site.log.to("/", guessed) and "s3cret" not in str(site.log.on(guessed))
    sent = site.log.to("/", typed)[0].headers
    assert (sent["cookie"], sent["x-api-key"]) == ("id=s3cret", "s3cret")


@ensureDeferred
async def test_the_archive_keeps_only_headers_known_to_be_harmless(crawl, serve, tmp_path):
    site = serve(page())
    await crawl(
        "site",
        start_url=site.url(),
        DEFAULT_REQUEST_HEADERS={"X-Tenant": "s3cret", "Accept-Language": "fr"},
        START_HOST_HEADERS={"User-Agent": "Partner/s3cret"},
    )
    assert str(site.log.to("/")).count("s3cret") == 2
    archive = b"".join(gzip.decompress(file.read_bytes()) for file in tmp_path.rglob("*.warc.gz"))
    assert b"Accept-Language: fr" in archive and b"s3cret" not in archive
