"""What `engine/scrapy_internals.py` takes from Scrapy that its documentation does not promise."""

import ast
import inspect
import re
from pathlib import Path

import pytest
from scrapy.utils.misc import load_object

PACKAGE = Path(__file__).parents[2] / "crawlerproj"

# For each class: the methods that we call or override, with their parameters, and its attributes.
INTERNALS = {
    "scrapy.crawler.Crawler": "_create_engine() crawl(args,kwargs) crawl_async(args,kwargs)",
    "scrapy.core.engine.ExecutionEngine": (
        "__init__(crawler,spider_closed_callback) _start_scheduled_request() "
        "_start_scheduled_requests() _process_start_next() open_spider_async(close_if_idle) "
        "start_async(_start_request_processing) close_spider_async(reason) _slot scraper downloader"
    ),
    "scrapy.core.engine._Slot": "add_request(request) remove_request(request) closing nextcall",
    "scrapy.utils.reactor.CallLaterOnce": "schedule(delay)",
    "scrapy.cmdline._get_commands_dict": "",
    "scrapy.core.scraper.Scraper": (
        "call_spider_async(result,request) _check_if_closing() start_itemproc_async(item,response) "
        "handle_spider_error(_failure,request,response) slot itemproc spidermw"
    ),
    "scrapy.core.spidermw.SpiderMiddlewareManager": (
        "scrape_response_async(scrape_func,response,request) methods"
    ),
    "scrapy.core.scraper.Slot": (
        "add_response_request(result,request) next_response_request_deferred() "
        "finish_response(result,request)"
    ),
    "scrapy.pipelines.ItemPipelineManager": (
        "process_item_async(item) close_spider_async() methods middlewares"
    ),
    "scrapy.extensions.feedexport.FileFeedStorage": "path",
    "scrapy.extensions.postprocessing.PostProcessingManager": "file",
    "scrapy.core.downloader.Downloader": (
        "fetch(request,spider) needs_backout() active handlers middleware"
    ),
    "scrapy.core.downloader.handlers.DownloadHandlers": (
        "_get_handler(scheme) download_request_async(request)"
    ),
    "scrapy.core.downloader.middleware.DownloaderMiddlewareManager": (
        "download_async(download_func,request)"
    ),
    "scrapy.dupefilters.RFPDupeFilter": "_fingerprint",
    "scrapy.extensions.closespider.CloseSpider": "close_on",
    "scrapy.extensions.feedexport.FeedExporter": (
        "open_spider(spider) item_scraped(item,spider) _schedule_slot_close(slot,spider) "
        "_pending_close_tasks slots"
    ),
    "scrapy.extensions.feedexport.FeedSlot": "start_exporting() file storage store_empty",
}
PARTS = {"scraper", "downloader", "__class__"}
DOCUMENTED = {"scrapy.core.scheduler.BaseScheduler"}


def source_of(owner):
    return "".join(inspect.getsource(each) for each in owner.__mro__ if "scrapy" in each.__module__)


@pytest.mark.parametrize("path", INTERNALS)
def test_each_internal_is_where_we_expect_it(path):
    owner = load_object(path)
    for name, parameters in re.findall(r"(\w+)(\(.*?\))?", INTERNALS[path]):
        if parameters:
            actual = list(inspect.signature(getattr(owner, name)).parameters)[1:]
            assert f"{name}({','.join(actual)})" == name + parameters
        else:
            assert hasattr(owner, name) or re.search(rf"self\.{name}\b", source_of(owner))


def test_no_other_file_touches_them():
    private = {name for names in INTERNALS.values() for name in re.findall(r"\b_[a-z]\w+", names)}
    found = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "engine" / "scrapy_internals.py"}:
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if "scrapy" in source else ():
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("scrapy"):
                names = {f"{node.module}.{alias.name}" for alias in node.names} - DOCUMENTED
                found += [(path.name, n) for n in names if re.search(r"^scrapy\.core|\._", n)]
            elif isinstance(node, ast.Attribute) and node.attr in {*private, *PARTS}:
                found += [(path.name, node.attr)] if ast.unparse(node.value) != "self" else []
    assert not found, "\n".join(map(str, found))
