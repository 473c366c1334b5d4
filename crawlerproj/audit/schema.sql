-- Every URL of the job. Other processes read this table; the TEMP ones are ours alone.
CREATE TABLE urls (
    number INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE ON CONFLICT IGNORE,
    url TEXT NOT NULL,
    purpose INTEGER NOT NULL,
    referrer TEXT,
    is_hop INTEGER NOT NULL,   -- The job came by it through a redirect.
    is_start INTEGER NOT NULL,
    state TEXT NOT NULL,       -- What `status` counts it as.
    is_html INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    outcome TEXT NOT NULL,     -- "HTTP 200", an error, or the reason for a skip.
    answer,                    -- The status code, or the kind of failure.
    milliseconds INTEGER,
    second INTEGER,
    run INTEGER,
    content TEXT               -- The hash of a whole body.
);

-- Where each redirecting URL leads. `verdict` and `outcome` are those of the end, and `fragment`
-- is the last that a Location on the way has.
CREATE TEMP TABLE redirects (
    number INTEGER PRIMARY KEY, next_key, last_key, hops, verdict, outcome, stops, fragment
);

-- The URLs in each sitemap, as JSON.
CREATE TEMP TABLE sitemaps (number INTEGER PRIMARY KEY, listed);

-- Where the responses that are worth reading lie in the archive. See `StoredBody` and `Body`.
CREATE TEMP TABLE bodies (number INTEGER PRIMARY KEY, file, offset, length, url, original, size, kind);

-- The HTML pages: see `PageFacts`. All but `title` are NULL if the body could not be read.
CREATE TEMP TABLE pages (
    number INTEGER PRIMARY KEY,
    title, description, canonical, is_noindex, is_forwarding, is_script_shell, anchors,
    heading, translations, notice, notice_words
);

-- Content hashes of pages whose text is nearly the same.
CREATE TEMP TABLE resembles (content PRIMARY KEY, other);

-- The whole graph, packed: a row for each link would take most of an audit's time.
CREATE TEMP TABLE edges (source, clicked, needed, shown);
CREATE INDEX edges_by_source ON edges (source);

-- Those links, one by one, that a check must look at. See `LinkToCheck`.
CREATE TEMP TABLE links (source, place, target, url, fragment, text, role, line);

-- The URLs that the site still leads to. `clicks` is NULL if no link from the start does.
CREATE TEMP TABLE reached (number INTEGER PRIMARY KEY, clicks, is_linked);

CREATE TEMP VIEW current_urls AS
SELECT * FROM urls JOIN reached USING (number) WHERE purpose != 1;  -- A sitemap is no page.

CREATE TEMP VIEW checked_urls AS
SELECT * FROM urls LEFT JOIN reached USING (number)
WHERE state IN ('succeeded', 'failed') AND answer IS NOT NULL;
