"""`--render` beside Crawlee's PlaywrightCrawler, on a Vue application with a router and an API."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness.isolation import isolate
from benchmarks.harness.processes import ROOT, environment, our_crawl
from benchmarks.harness.servers import program
from benchmarks.peers.install import PEER_PYTHON, install_python_peers
from tests.support import Request, Site, status

_NPM = ROOT / ".tools" / "vue"
_LIBRARIES = {
    "/vue.js": "vue/dist/vue.runtime.global.prod.js",
    "/router.js": "vue-router/dist/vue-router.global.prod.js",
}
_SHELL = """<!doctype html><div id=app></div>
<script src=/vue.js></script><script src=/router.js></script><script src=/app.js></script>"""
_APP = """const {h, ref} = Vue, {RouterLink, RouterView} = VueRouter;
const Item = {setup() {
  const item = ref(null);
  fetch("/api" + VueRouter.useRoute().path).then((got) => got.json()).then((got) => {
    item.value = got;
    document.title = got.name;
  });
  const link = (to) => h(RouterLink, {to: `/${to}`}, () => `Item ${to}`);
  return () => h("main", item.value ? [h("p", item.value.text), item.value.next.map(link)] : "...");
}};
const routes = [{path: "/:id", component: Item}];
const router = VueRouter.createRouter({history: VueRouter.createWebHistory(), routes});
Vue.createApp({render: () => h(RouterView)}).use(router).mount("#app");"""


def _routes(pages: int) -> dict[str, Any]:
    def item_or_shell(request: Request) -> object:
        if not request.path.startswith("/api/"):
            return _SHELL
        number = int(request.path.removeprefix("/api/"))
        following = list(range(10 * number + 1, min(10 * number + 11, pages)))
        return json.dumps({"name": f"Item {number}", "text": "Fine. " * 100, "next": following})

    scripts = {url: (_NPM / "node_modules" / path).read_text() for url, path in _LIBRARIES.items()}
    headers = {"Content-Type": "text/javascript", "Cache-Control": "max-age=3600"}
    files = {url: status(200, headers, text) for url, text in (scripts | {"/app.js": _APP}).items()}
    return {**files, "/robots.txt": "", "/favicon.ico": 404, "*": item_or_shell}


def _peak_bytes(crawl: psutil.Popen) -> int:
    """Wait for its end. Chromium's processes share most of their memory, so this sums their PSS."""
    peak = 0
    while crawl.poll() is None:
        with suppress(psutil.Error):
            processes = [crawl, *crawl.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in processes))
        with suppress(psutil.TimeoutExpired):
            crawl.wait(2)
    return peak


def _run(name: str, pages: int) -> str:
    chromium = program("chromium", "chromium")
    with closing(Site(_routes(pages))) as site, tempfile.TemporaryDirectory() as folder:
        url, rows = site.url("/0"), Path(folder, "rows.jsonl")
        launch = json.dumps({"executable_path": chromium})
        settings = {"DOWNLOAD_DELAY": 0, "PLAYWRIGHT_LAUNCH_OPTIONS": launch}
        command = [*our_crawl("site", f"start_url={url}", settings), "--render", "-O", str(rows)]
        if name == "crawlee":
            peer = "benchmarks.peers.programs.crawlee_render"
            command = [PEER_PYTHON, "-m", peer, url, chromium, str(rows)]
        started = time.monotonic()
        peak = _peak_bytes(psutil.Popen(command, cwd=folder, env=environment(), stdout=sys.stderr))
        seconds = time.monotonic() - started
        titles = {json.loads(line)["title"] for line in rows.read_text().splitlines()}
        whole = len(titles & {f"Item {number}" for number in range(pages)})
        cells = (name, f"{whole} of {pages}", f"{pages / seconds:.1f}", len(site.log), peak >> 20)
        return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--only", choices=("ours", "crawlee"))
    options = parser.parse_args()
    if not _NPM.exists():
        packages = ["vue@3.5.48", "vue-router@5.7.7"]
        subprocess.run(["npm", "install", "--prefix", str(_NPM), *packages], check=True)
    if options.only != "ours":
        install_python_peers()
    isolate()
    print("| Crawler | Pages whole | Pages/s | Requests | Peak MB |", "|---" * 5 + "|", sep="\n")
    for name in [options.only] if options.only else ["ours", "crawlee"]:
        print(_run(name, options.pages), flush=True)


if __name__ == "__main__":
    main()
