"""Private addresses, secrets, certificates and proxies."""

from base64 import b64encode

from tests.support import page, redirect


def basic(pair: str) -> str:
    return f"Basic {b64encode(pair.encode()).decode()}"


def test_a_redirect_may_not_lead_to_a_private_host_that_was_not_named(engine, serve):
    site = serve(hosts=["127.0.0.2", "127.0.0.3", "127.0.0.1", "::1"])
    _, named, unnamed, ipv6 = site.hosts
    site.routes |= {f"/{h}": redirect(site.url("/in", h)) for h in (named, unnamed, "localhost")}
    site.routes["*"] = page()
    refused = [site.url(f"/{unnamed}"), site.url("/localhost")]
    allowed = [site.url(f"/{named}"), site.url("/", named), site.url("/", ipv6)]
    errors = engine.run(refused + allowed).errors()
    assert errors[refused[0]] == "Private address: 127.0.0.1"
    assert errors[refused[1]].startswith("Private address: localhost is ")
    assert [errors[url] for url in allowed] == [None] * 3
    assert site.log.on(unnamed) == []
    assert site.log.hits(ipv6)["/in"] == 0


def test_secrets_go_to_their_own_host_alone(engine, serve):
    site = serve(hosts=3)
    first, stranger, third = site.hosts
    site.routes |= {
        "/": redirect("/out", headers={"Set-Cookie": "session=s3cret"}),
        "/out": redirect(site.url("/in", stranger)),
        "*": page(),
    }
    with_password = site.url("/own", third).replace("//", "//bo:s3cret%21@")
    outcome = engine.run(
        [site.url(), with_password],
        auth=("al", "s3cret"),
        headers={"X-Key": "s3cret"},
        user_agent="Checker/2",
        allow_private=True,
    )

    def seen(target, host):
        [request] = site.log.to(target, host)
        return [request.headers.get(name) for name in ("authorization", "x-key", "cookie")]

    assert seen("/out", first) == [basic("al:s3cret"), "s3cret", "session=s3cret"]
    assert seen("/in", stranger) == seen("/robots.txt", stranger) == [None] * 3
    assert seen("/own", third) == [basic("bo:s3cret!"), None, None]
    assert {request.headers["user-agent"] for request in site.log} == {"Checker/2"}
    assert outcome.errors() == {site.url(): None, with_password.replace("s3cret%21", "***"): None}
    assert "s3cret" not in outcome.stdout + outcome.stderr + str(outcome.csv_rows)


def test_an_entry_without_a_scheme_gets_no_credentials_over_http(engine, serve, authority):
    secure = serve(page(), tls=authority.server())
    plain = serve(redirect(secure.url()))
    entry = plain.url().removeprefix("http://")
    secrets = {"auth": ("al", "s3cret"), "headers": {"X-Key": "s3cret"}}
    outcome = engine.run([entry], ca_file=authority.file, **secrets)
    assert outcome.errors() == {entry: None}
    assert not any({"authorization", "x-key"} & request.headers.keys() for request in plain.log)
    assert secure.log.to("/")[0].headers["authorization"] == basic("al:s3cret")
    assert outcome.stderr.count("Credentials are not sent over plain http") == 1


def test_a_password_in_an_untidy_entry_is_not_shown(engine, serve):
    address = serve(page()).url().removeprefix("http://")
    outcome = engine.run([f"http:/me:s3cret@{address}", f"me:s3cret@{address}"])
    assert set(outcome.errors()) == {f"http:/me:***@{address}", f"me:***@{address}"}
    assert "s3cret" not in outcome.stdout + outcome.stderr


def test_a_bad_certificate_is_not_retried_and_can_be_allowed(engine, serve, authority):
    site = serve(page(), tls=authority.server())
    [error] = engine.run([site.url()], ignore_robots=True).errors().values()
    assert error.startswith("ConnectionError: bad certificate: ")
    assert (site.connections, site.log) == (1, [])
    assert engine.run([site.url()], insecure=True).errors() == {site.url(): None}


def test_proxies_with_an_own_authority(engine, serve, proxy, authority):
    names = ["under_score.test", "xn--bcher-kva.test", "secure.test"]
    via = proxy(auth="me:s3cret", names=dict.fromkeys(names, "127.0.0.1"))
    plain = serve(
        {"/out": lambda request: redirect(plain.url("/", plain.hosts[1])), "*": page()}, hosts=2
    )
    secure = serve(
        page(), hosts=["127.0.0.1", "127.0.0.3"], tls=authority.server(names[2], "127.0.0.3")
    )
    good = [
        plain.url("/a%2fb?c=|", names[0]),
        plain.url("/", "bücher.test"),
        secure.url("/tunnel", names[2]),
        secure.url("/direct", "127.0.0.3"),
    ]
    misnamed, private = secure.url("/"), plain.url("/out")
    address = via.url("").replace("//", "//me:s3cret@")
    env = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": "127.0.0.3"}
    outcome = engine.run([*good, misnamed, private], env=env, ca_file=authority.file)

    errors = outcome.errors()
    assert [errors[url] for url in good] == [None] * 4
    assert errors[misnamed].startswith("ConnectionError: bad certificate: ")
    assert errors[private] == "Private address: 127.0.0.2"
    asked = via.log.targets()
    assert {good[0], plain.url("/", names[1]), f"secure.test:{secure.port}"} <= set(asked)
    assert not any("127.0.0.3" in target or "127.0.0.2" in target for target in asked)
    assert not any("proxy-authorization" in request.headers for request in secure.log)
    assert "s3cret" not in outcome.stdout + outcome.stderr + str(outcome.rows)


def test_a_proxy_that_refuses_is_named_as_the_cause(engine, serve, proxy):
    site, via = serve(page()), proxy(auth="me:right")
    address = via.url("").replace("//", "//me:wrong@")
    urls = [site.url(), site.url().replace("http:", "https:")]
    outcome = engine.run(urls, env={"ALL_PROXY": address}, ignore_robots=True)
    refusal = "ConnectionError: the proxy answered HTTP 407: Proxy Authentication Required"
    assert outcome.errors() == dict.fromkeys(urls, refusal)
    assert (len(via.log), site.log) == (2, [])
