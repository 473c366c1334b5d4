"""Serve a sample web from a thread, with one listening socket for each host."""

import asyncio
import errno
import resource
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from typing import TextIO

from crawlerproj.core.errors import CrawlerError
from crawlerproj.samplesite.connection import Connection
from crawlerproj.samplesite.pages import Pages
from crawlerproj.samplesite.web import SampleWeb, address

_BACKLOG = 1024
_DESCRIPTORS_PER_HOST = 5
_SPARE_DESCRIPTORS = 256


class RunningWeb:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self.start_urls = [pages.url(host).decode() for host in range(pages.web.hosts)]
        """Each host's home page."""

    @cached_property
    def urls(self) -> list[str]:
        """Every page as links give it, by number: `urls[n]` has the fault `web.fault(n)`."""
        return [self._pages.url(page).decode() for page in range(self._pages.web.pages)]


@contextmanager
def serve(web: SampleWeb, *, port: int = 0, log: TextIO | None = None) -> Iterator[RunningWeb]:
    """Serve `web` until the block ends. All hosts share one port; 0 takes a free one.

    `log` gets a line for each request as it arrives: Unix time, host, path, and the status, which
    is 0 for a reset.
    """
    _allow_descriptors(web.hosts * _DESCRIPTORS_PER_HOST + _SPARE_DESCRIPTORS)
    with ExitStack() as stack:
        loop = asyncio.new_event_loop()
        stack.callback(loop.close)
        listeners = []
        for host in range(web.hosts):
            listeners.append(stack.enter_context(_listen(address(host), port)))
            port = listeners[0].getsockname()[1]
        pages = Pages(web, port)
        stop = asyncio.Event()
        serving = _serve_until(stop, pages, listeners, log)
        thread = threading.Thread(
            target=loop.run_until_complete, args=[serving], name="sample web", daemon=True
        )
        thread.start()
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, stop.set)
        yield RunningWeb(pages)


async def _serve_until(
    stop: asyncio.Event, pages: Pages, listeners: list[socket.socket], log: TextIO | None
) -> None:
    loop = asyncio.get_running_loop()
    transports: set[asyncio.Transport] = set()
    servers = [
        await loop.create_server(
            partial(Connection, pages, host, transports, log), sock=listener, backlog=_BACKLOG
        )
        for host, listener in enumerate(listeners)
    ]
    await stop.wait()
    for listener in listeners:
        loop.remove_reader(listener)
    # Connections that were just accepted must have their transports before those are closed.
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
    for server in servers:
        server.close()
    for transport in list(transports):
        transport.abort()
    await asyncio.sleep(0)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), backlog=_BACKLOG)
    except OSError as error:
        cause = {
            errno.EADDRNOTAVAIL: "this machine lacks that loopback address, so use one host",
            errno.EADDRINUSE: "the port is in use",
            errno.EMFILE: "too many open files, so use fewer hosts or raise ulimit -n",
        }.get(error.errno or 0, error.strerror)
        raise CrawlerError(f"The sample web cannot listen on {host}:{port}: {cause}.") from error


def _allow_descriptors(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):  # If it matters, listening fails and says so.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
