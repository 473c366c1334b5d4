"""A challenge page is no page, whatever its status, and a page about one is."""

import gzip

from tests.support import Response, status

ANUBIS = (
    "<title>Making sure you're not a bot!</title>"
    '<script id="anubis_challenge" type="application/json">{}</script>'
    "<h1>Making sure you're not a bot!</h1>"
    '<script type="module" src="/.within.website/x/cmd/anubis/static/js/main.mjs"></script>'
)
IMPERVA = '<script src="/_Incapsula_Resource?SWJIYLWA=1,2"></script>'
CLOUDFLARE = "<title>Just a moment...</title><script>(function(){window._cf_chl_opt={}})()</script>"
CHALLENGES = {
    "/anubis": ANUBIS,
    "/zipped": Response(gzip.compress(ANUBIS.encode()), headers={"Content-Encoding": "gzip"}),
    "/imperva": f'<meta name="robots" content="noindex,nofollow">{IMPERVA}',
    "/aws": status(202, {"x-amzn-waf-action": "challenge", "Content-Type": None}),
    "/cloudflare": status(403, {"cf-mitigated": "challenge"}, "Just a moment"),
    "/unmarked": status(503, body=CLOUDFLARE),
}
PAGES = {
    "/article": f"<h1>Making sure you're not a bot!</h1><pre>{ANUBIS.replace('<', '&lt;')}</pre>",
    "/protected": f"{IMPERVA}<h1>Opening hours</h1>",
    "/shell": f'{IMPERVA}<div id="app"></div><script src="/app.js"></script>',
    "/let-by": Response("<h1>Shop</h1>", headers={"x-datadome": "protected"}),
}


def test_challenges_are_error_rows_and_are_not_retried(engine, serve):
    site = serve(CHALLENGES | PAGES)
    outcome = engine.run([site.url(path) for path in site.routes])
    for path in CHALLENGES:
        row = outcome.row(site.url(path))
        assert (row["error"][:14], row["title"], row["word_count"]) == ("Challenge page", None, 0)
    assert [outcome.row(site.url(path))["error"] for path in PAGES] == [None] * len(PAGES)
    assert set(site.log.hits().values()) == {1}
