"""Other tests take the server's log as the truth, so its counts are checked here."""

import socket
import time

import pytest
import requests

from tests.support import hang, page, sequence, wait_until


def ask(site, target):
    sock = socket.create_connection(("127.0.0.1", site.port))
    sock.sendall(f"GET {target} HTTP/1.1\r\n\r\n".encode())
    return sock


def test_routes_and_log(serve):
    site = serve({"/a": sequence(503, page()), "/a?b": 410}, hosts=["127.0.0.2", "::1"])
    with requests.Session() as session:
        statuses = [session.get(site.url(t)).status_code for t in ("/a", "/a?c", "/a?b", "/z")]
        time.sleep(0.05)
        session.get(site.url("/a", "::1"), headers={"X-Mark": "1"})
    assert statuses == [503, 200, 410, 404]
    assert site.log.targets("127.0.0.2") == ["/a", "/a?c", "/a?b", "/z"]
    assert site.log.hits()["/a"] == 2
    assert site.log.gaps()[-1] >= 0.05
    assert site.log.on("::1")[0].headers["x-mark"] == "1"
    assert site.connections == 2


def test_peaks_leave_out_clients_that_have_gone(serve):
    site = serve(hang())
    for _ in range(50):
        ask(site, "/").close()
    wait_until(lambda: len(site.log) == 50)
    assert site.peak_connections <= 1
    with ask(site, "/"), ask(site, "/"), ask(site, "/"):
        wait_until(lambda: site.peak_requests_by_host["127.0.0.1"] == 3)
    assert (site.peak_connections, site.peak_requests) == (3, 3)


def test_outage(serve):
    site = serve(page())
    site.stop()
    with pytest.raises(ConnectionRefusedError):
        ask(site, "/")
    site.start()
    assert requests.get(site.url()).status_code == 200


def test_tls_through_the_proxy(serve, proxy, authority):
    site, via = serve("secret", tls=authority.server()), proxy()
    response = requests.get(site.url(), proxies={"https": via.url("")}, verify=authority.file)
    assert response.text == "secret"
    assert via.log.targets() == [f"127.0.0.1:{site.port}"]
