"""The project's defaults. docs/settings.md explains each one."""

import os
from importlib.util import find_spec

from crawlerproj.core import reading
from crawlerproj.http import access

# Stock Scrapy's cookie middleware, in `scrapy shell` for one, would download the suffix list.
os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")

BOT_NAME = "crawlerproj"
SPIDER_MODULES = ["crawlerproj.spiders"]
COMMANDS_MODULE = "crawlerproj.commands"
ASYNCIO_EVENT_LOOP = "uvloop.Loop" if find_spec("uvloop") else None
LOG_LEVEL = "WARNING"
LOG_FORMAT = "%(levelname)s: %(message)s"
# Both listen on a port, and both run code.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

# The job
JOBDIR = None
FRONTIER_URL = None
FRONTIER_LEASE = 30
RECRAWL_AFTER = None
RETRY_FAILED = False
OFFLINE = False
PROCESSES = "auto"

# Politeness
DOWNLOAD_DELAY = 1
ADDRESS_DELAY = None
DOWNLOAD_SLOTS: dict[str, dict[str, float]] = {}
CONCURRENT_REQUESTS = 32
CONCURRENT_REQUESTS_PER_DOMAIN = 4
ADAPTIVE_THROTTLE = True
ROBOTSTXT_OBEY = True
USER_AGENT = access.DEFAULT_USER_AGENT

# Failures
DOWNLOAD_TIMEOUT = 10
DOWNLOAD_MAXSIZE = reading.MAX_BODY_BYTES
DOWNLOAD_MEMORY_MB = 256
RETRY_TIMES = 3
RETRY_BASE_DELAY = 1
OUTAGE_PATIENCE = 900

# Limits
DEPTH_LIMIT = 5000
URLLENGTH_LIMIT = 8000
SEGMENT_REPEAT_LIMIT = 4
TRAP_DETECTION = True
DOMAIN_HOST_LIMIT = 1000
HOST_PAGE_LIMIT = 0
CLOSESPIDER_PAGECOUNT = 0

# Output
RESULTS_JSON = None
RESULTS_CSV = None
HTML_PARSER = "auto"
WARC_ENABLED = True
CONTENT_STORE = None
METRICS_PORT = None
METRICS_HOST = "127.0.0.1"

# Network
ALLOW_PRIVATE_HOSTS = False
DOWNLOAD_VERIFY_CERTIFICATES = True
CA_FILE = None
HTTPAUTH_USER = ""
HTTPAUTH_PASS = ""
START_HOST_HEADERS: dict[str, str] = {}
COOKIES_ENABLED = True
COOKIES_FILE = None
FOLLOW_ACTION_LINKS = False
