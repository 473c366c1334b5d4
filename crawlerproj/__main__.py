"""The `crawlerproj` command: `scrapy` with this project's settings, from any folder."""

import os
import signal
import sys


def main() -> None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawlerproj.settings")
    try:
        from scrapy.cmdline import execute

        execute()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
