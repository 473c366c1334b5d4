"""The keys that we put in `request.meta`."""

LINK = "crawlerproj_link"
"""The `Link` that the frontier leased. A request that skips the scheduler has none."""

DURATION = "crawlerproj_duration_ms"
"""The last attempt, from its start to its last byte."""

GUARDED = "crawlerproj_guarded"
"""True if the web, and not the spider, chose the URL. Then it may not lead to a private address."""

BODY_PLAN = "crawlerproj_body_plan"
"""Which `BodyPlan` our HTTP client follows, by name. `page` decides by the response's head."""

NOT_ARCHIVED = "crawlerproj_not_archived"
"""Marks our own requests for robots.txt and our probes, which are no part of the site."""

HAS_CREDENTIALS = "crawlerproj_has_credentials"
"""Cookies that were got with the user's credentials are as secret, and are not stored."""

OUTAGES = "crawlerproj_outages"
"""How often an outage of its host has given this request its retries back."""

CLAIM = "crawlerproj_claim"
"""The memory that its response's body holds, while it is in the downloader."""

JAR_COOKIES = "crawlerproj_jar_cookies"
"""The Cookie header that came from the jar, to tell it from one that a middleware set."""

PAGE_NEEDS = "crawlerproj_page_needs"
"""For a request of the browser, "file" or "data"."""

ON_THE_WIRE = "crawlerproj_on_the_wire"
"""For the same, an event that is set while it has its turn at the host's clock."""

SHARED = "crawlerproj_shared"
"""The names of the objects that it shares with other requests."""

ADDRESS = "crawlerproj_address"
"""Where a preview server has the request's URL, if that is asked in the site's place."""

OF_ONE_FETCH = frozenset({ADDRESS, SHARED, LINK, DURATION, HAS_CREDENTIALS, OUTAGES, CLAIM})
"""These are left out when a request is stored, though a spider may have copied them."""
