"""Serve a generated web on loopback until Ctrl-C or SIGTERM.

When it is ready it prints each host's start URL on a line, and then an empty line.
"""

import argparse
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.samplesite import SampleWeb, serve

_PARAMETERS = {
    "hosts": "loopback addresses, from 127.0.0.1 upward",
    "pages": "pages in total",
    "page_bytes": "rough size of a page",
    "links": "links on each page",
    "latency": "seconds before each response",
    "fault_share": "share of pages that give 404 or 500, redirect, reset or are slow",
    "seed": "another seed gives another web",
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m crawlerproj.samplesite",
        description=__doc__,
        epilog="example: %(prog)s --hosts 20 --pages 5000 --latency 0.05 --fault-share 0.02",
    )
    for name, meaning in _PARAMETERS.items():
        default = getattr(SampleWeb(), name)
        flag = "--" + name.replace("_", "-")
        parser.add_argument(
            flag, type=type(default), default=default, metavar="N", help=f"{meaning} ({default})"
        )
    parser.add_argument("--port", type=int, default=0, metavar="N", help="port (a free one)")
    parser.add_argument(
        "--log", type=Path, metavar="FILE", help="write 'time host path status' for each request"
    )
    return parser.parse_args()


def main() -> int:
    arguments = _arguments()
    # Blocked before the server's thread starts, so that only sigwait receives them.
    stop_signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    try:
        web = SampleWeb(**{name: getattr(arguments, name) for name in _PARAMETERS})
        if not 0 <= arguments.port < 2**16:
            raise UsageError("The port must be from 0 to 65535.")
        with ExitStack() as stack:
            log = arguments.log and stack.enter_context(arguments.log.open("w", buffering=1))
            running = stack.enter_context(serve(web, port=arguments.port, log=log))
            print(*running.start_urls, "", sep="\n", flush=True)
            signal.sigwait(stop_signals)
    except (CrawlerError, OSError) as error:
        print(describe(error), file=sys.stderr)
        return getattr(error, "exit_code", 1)
    return 0


if __name__ == "__main__":
    sys.exit(main())
