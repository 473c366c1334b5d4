-- Facts of the job, such as its spider, start URL, content store, run, round and last command.
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- `state` is a HostState: the Crawl-delay, the current pause, and why the host was set aside.
CREATE TABLE hosts (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, state TEXT);

-- `state` is a position in database.STATES. `label` is Record.label, or NULL while waiting.
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    host INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    state INTEGER NOT NULL,
    label TEXT,
    link TEXT NOT NULL,
    priority INTEGER NOT NULL DEFAULT 0
);

-- The per-host queues. Equal depths are in the order of `id`.
CREATE INDEX waiting ON links (host, priority DESC, depth) WHERE state = 0;

-- Apart from `links`, whose rows would otherwise grow in place and split their pages.
-- `id` is the order of storing. So that none is used twice, the last row is never deleted.
CREATE TABLE visits (id INTEGER PRIMARY KEY, link INTEGER NOT NULL UNIQUE, visit TEXT NOT NULL);

-- For each content hash, the archive record that holds the body.
CREATE TABLE originals (hash BLOB PRIMARY KEY, capture TEXT NOT NULL) WITHOUT ROWID;

-- Cookies, `spider.state`, statistics, how far each output has got, and the like.
CREATE TABLE named_values (name BLOB PRIMARY KEY, value BLOB NOT NULL);
