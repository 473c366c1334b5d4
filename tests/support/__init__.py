"""What tests share. `server` explains the `serve` fixture, and `answers` what it can serve."""

from tests.support.answers import (
    Response,
    Wire,
    drip,
    endless,
    hang,
    page,
    raw,
    redirect,
    reset,
    sequence,
    slow,
    status,
)
from tests.support.log import Request
from tests.support.server import Site
from tests.support.tools import free_ports, need, run_async, wait_until

__all__ = [
    "Request",
    "Response",
    "Site",
    "Wire",
    "drip",
    "endless",
    "free_ports",
    "hang",
    "need",
    "page",
    "raw",
    "redirect",
    "reset",
    "run_async",
    "sequence",
    "slow",
    "status",
    "wait_until",
]
