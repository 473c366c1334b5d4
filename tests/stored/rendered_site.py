"""The site of `rendered-format-2.tar.xz`, a job that holds a rendered page as its response.

`python -m tests.stored.rendered_site PYTHON FILE.tar.xz` has the release behind PYTHON make it.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing

from tests.stored.old_sites import SITE
from tests.support import Site, status

PAGE = "<title>App</title><p id=v></p><script>v.append('Made by', ' a script')</script>"
COMMAND = ["crawl", f"{SITE}/", "--render", "--job", "job", "--delay", "0"]


def answer(request):
    """Answer as a proxy, so that the job's URLs have no port."""
    if request.target != f"{SITE}/":
        return None
    return 304 if "if-none-match" in request.headers else status(200, {"ETag": '"1"'}, PAGE)


def main(python, target):
    with tempfile.TemporaryDirectory() as folder, closing(Site(answer)) as proxy:
        environment = {**os.environ, "http_proxy": proxy.url("")}
        command = [python, "-m", "crawlerproj", *COMMAND]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        with tarfile.open(target, "x:xz") as archive:
            archive.add(f"{folder}/job", "job")


if __name__ == "__main__":
    main(*sys.argv[1:])
