"""URLs, passwords and TLS."""

import logging
from urllib.parse import quote

import pytest
import trustme

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier.redis import RedisFrontier, RedisReader
from crawlerproj.frontier.redis.address import parse_address
from tests.frontier.backends import link, names
from tests.support import free_ports
from tests.support.redis import RedisCluster


@pytest.mark.parametrize(
    ("url", "label"),
    [
        ("redis://127.0.0.1", "redis://127.0.0.1/0?crawl=default"),
        ("rediss://me:secret@[::1]:7000/3?crawl=a.b-c", "rediss://[::1]:7000/3?crawl=a.b-c"),
        ("redis://:sec@ret@127.0.0.1/", "redis://127.0.0.1/0?crawl=default"),
    ],
)
def test_a_label_has_no_credentials(url, label):
    address = parse_address(url)
    assert address.label == label
    assert "secret" not in repr(address)


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("http://:secret@127.0.0.1", "has the form"),
        ("redis://:secret/1@127.0.0.1", "has the form"),
        ("redis://me:12#secret@127.0.0.1", "has the form"),
        ("redis://me:12?secret@127.0.0.1", "has the form"),
        ("redis://:secret@127.0.0.1/books", "has the form"),
        ("redis://:secret@127.0.0.1?crawl={a}", "name on Redis"),
        ("redis://127.0.0.1?password=secret", "only these options"),
        ("redis://127.0.0.1?ssl_cert_reqs=none", "need a rediss://"),
        ("rediss://127.0.0.1?ssl_check_hostname=perhaps", "true or false"),
        ("rediss://127.0.0.1?ssl_ca_certs=missing.pem", "names no file"),
    ],
)
def test_a_mistake_is_named_without_the_password(url, complaint):
    with pytest.raises(UsageError, match=complaint) as caught:
        parse_address(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf")])
def test_a_lease_must_be_long_enough_to_renew(seconds):
    with pytest.raises(UsageError, match="FRONTIER_LEASE"):
        RedisFrontier("redis://127.0.0.1", lease_seconds=seconds)


def test_a_password_is_used_and_never_shown(own_redis, job_on, caplog):
    caplog.set_level(logging.DEBUG)
    server = own_redis(password="secret/@?")
    bare = server.url()
    worker = job_on(server, bare.replace("//", f"//:{quote('secret/@?', safe='')}@")).start()
    worker.add([link("a/1")])
    assert worker.read("counts") == {"waiting": 1}
    for url in (bare, bare.replace("//", "//:secret-typo@")):
        for attempt in (job_on(server, url).start, lambda url=url: RedisReader(url)):
            with pytest.raises(CrawlerError) as caught:
                attempt()
            assert str(caught.value) == f"Redis at {bare} wants another user name or password"
    assert "secret" not in caplog.text


def test_a_database_number_on_a_cluster_is_refused(own_redis, job_on):
    # Valkey 9 lets a cluster's node select a database. To stand in for it, this one says OK too.
    renames = ("--rename-command", "SELECT", "", "--rename-command", "WATCH", "SELECT")
    cluster = own_redis(*renames, kind=RedisCluster)
    url = cluster.url().replace("/0?", "/3?")
    for attempt in (job_on(cluster, url).start, lambda: RedisReader(url)):
        with pytest.raises(UsageError, match="on a cluster, where a job must be in database 0"):
            attempt()


def test_tls_checks_the_server_and_can_identify_the_worker(own_redis, job_on, tmp_path):
    authority, ca, pair = trustme.CA(), tmp_path / "ca.pem", tmp_path / "pair.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair)
    [port] = free_ports(1)
    files = ("--tls-cert-file", pair, "--tls-key-file", pair, "--tls-ca-cert-file", ca)
    server = own_redis("--tls-port", str(port), *files)
    url = f"rediss://127.0.0.1:{port}?ssl_certfile={pair}"

    worker = job_on(server, f"{url}&ssl_ca_certs={ca}").start()
    worker.add([link("a/1")])
    assert names(worker.take("a")) == ["a/1"]
    assert worker.read("counts") == {"waiting": 1}
    for attempt in (job_on(server, url).start, lambda: RedisReader(url)):
        with pytest.raises(CrawlerError, match=r"TLS with Redis .* certificate verify failed"):
            attempt()
