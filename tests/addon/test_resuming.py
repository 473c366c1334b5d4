"""What a later run of a user's spider may change, and what `resume` repeats."""

import pytest
from pytest_twisted import ensureDeferred

from tests.addon.running import in_project, run_spider
from tests.support import page, redirect, status
from tests.support.cli import job_command, read_jsonl, scrapy, settings, start_scrapy


@ensureDeferred
async def test_a_round_refuses_other_arguments_unless_a_new_one_begins(shop, tmp_path):
    async def run(city, secret, **chosen):
        shop.log.clear()
        arguments = {"city": city, "api_key": secret, "_job": secret}
        ran = await run_spider("catalogue", shop, tmp_path, arguments=arguments, **chosen)
        return ran.stats.get("crawlerproj/error", "")

    assert not await run("Oslo", "one", CLOSESPIDER_PAGECOUNT=1)
    [start] = shop.log.targets(robots=False)
    assert "other arguments: city. " in await run("Rome", "one") and not shop.log
    assert not await run("Oslo", "two", CLOSESPIDER_PAGECOUNT=1)
    assert shop.log and not shop.log.to(start)
    assert not await run("Rome", "two", RECRAWL_AFTER=0)
    assert shop.log.to(start)
    assert "--again" in await run("Oslo", "two") and not shop.log


@ensureDeferred
async def test_any_slot_that_scrapy_accepts_gets_only_a_warning(shop, tmp_path, caplog):
    slots = {shop.hosts[0]: {"throttle": False, "delay": 0}, "the api": {"concurrency": 1}}
    ran = await run_spider("catalogue", shop, tmp_path, DOWNLOAD_SLOTS=slots)
    assert len(ran.items) == 15
    assert "overruled for throttle of" in caplog.text and "concurrency of the api" in caplog.text


SPIDER = """
import scrapy
class Mine(scrapy.Spider):
    name = "mine"
    async def start(self):
        yield scrapy.Request(self.site, headers={"X-Api-Key": self.apiKey})
    def parse(self, response):
        yield from response.follow_all(css="a")
"""


def test_resume_repeats_a_projects_command_without_its_secrets_or_its_requeueing(serve, tmp_path):
    site = serve({"/": page("/gone"), "/gone": status(404)})
    (tmp_path / "mine.py").write_text(SPIDER)
    chosen = settings(JOBDIR="job", RETRY_FAILED=1, MAIL_PASS="s3cret")

    def run(*words):
        site.log.clear()
        done = scrapy(*words, cwd=tmp_path, env=in_project())
        assert done.returncode == 0 and "s3cret" not in done.stdout + done.stderr, done.stderr
        return done

    first = run(
        "runspider", "mine.py", f"-asite={site.url()}", "-aapiKey=s3cret", *chosen, "-LINFO"
    )
    assert "'MAIL_PASS': ***" in first.stderr
    assert b"s3cret" not in (tmp_path / "job" / "job.sqlite").read_bytes()
    resume = ("resume", "job", "-a", "apiKey=new", "-s", "MAIL_PASS=new")
    run(*resume)
    assert not site.log
    run(*resume, "--again")
    assert site.log.targets(robots=False) == ["/", "/gone"]
    assert "Nothing was fetched" in run(*resume).stderr


def test_our_crawl_command_runs_a_projects_spider_with_our_options(shop, tmp_path):
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = shop.settings\n")
    words = ("crawl", "catalogue", f"-asite={shop.url('')}", "--job", "job", "--again")
    for rounds in (1, 2):
        done = job_command(*words, cwd=tmp_path, env=in_project() | {"SCRAPY_SETTINGS_MODULE": ""})
        assert done.returncode == 0 and len(shop.log.to("/list/5")) == rounds, done.stderr
    assert "Nothing was fetched" in job_command("resume", "job", cwd=tmp_path).stderr


MEMBER = """
import scrapy
class Member(scrapy.Spider):
    name = "member"
    async def start(self):
        yield scrapy.Request(self.site + "door")
    def parse(self, response):
        fields = {"pwd": "", "t": response.text}
        yield scrapy.FormRequest(response.url, self.inside, formdata=fields)
    def inside(self, response):
        yield from response.follow_all(["1", "2", "3"], self.price)
    def price(self, response):
        yield {"price": response.text}
"""


@pytest.mark.parametrize("killed_at", [3, 4, 5])
def test_a_kill_in_the_middle_of_a_login_gives_no_guest_prices(serve, tmp_path, killed_at):
    valid, doomed = set(), []

    def answer(request):
        if len(site.log) == killed_at:
            doomed[0].kill()
            doomed[0].wait()
        elif request.method == "POST" and request.body.decode().partition("t=")[2] in valid:
            valid.add(cookie := f"id={len(site.log)}")
            return redirect("/home", headers={"Set-Cookie": cookie})
        elif request.path == "/door":
            valid.add(token := str(len(site.log)))
            return token
        return "member" if request.headers.get("cookie") in valid else "guest"

    site = serve(answer)
    (tmp_path / "mine.py").write_text(MEMBER)
    words = ("runspider", "mine.py", f"-asite={site.url()}", "-sJOBDIR=job", "-O", "items.jsonl")
    doomed.append(start_scrapy(*words, cwd=tmp_path, env=in_project()))
    doomed[0].communicate()
    valid.clear()
    assert scrapy(*words, cwd=tmp_path, env=in_project()).returncode == 0
    assert read_jsonl(tmp_path / "items.jsonl") == [{"price": "member"}] * 3


BEARER = """
import scrapy
class Bearer(scrapy.Spider):
    name = "bearer"
    async def start(self):
        yield scrapy.http.JsonRequest(self.site + "token", data={"password": ""})
    def parse(self, response):
        headers = {"Authorization": "Bearer " + response.text}
        yield response.follow("1", self.price, headers=headers)
    def price(self, response):
        yield {"price": response.text}
        if (page := int(response.url[-1])) < 3:
            yield response.follow(str(page + 1), self.price, headers=response.request.headers)
"""


TOKEN_IN_COOKIES = """
import scrapy
class Member(scrapy.Spider):
    name = "member"
    async def start(self):
        yield scrapy.http.JsonRequest(self.site + "token", data={"password": ""})
    def parse(self, response):
        yield response.follow("1", self.price, cookies={"sid": response.text})
        yield response.follow("2", self.price, cookies={"sid": response.text}, priority=-2)
        yield response.follow("3", self.price, priority=-1)  # It has the jar's.
        cookies = [{"name": "sid", "value": response.text}]
        yield response.follow("4", self.price, cookies=cookies, priority=-3)
    def price(self, response):
        yield {"price": response.text}
"""


@pytest.mark.parametrize(
    ("spider", "header", "prefix", "limits", "items"),
    [
        (BEARER, "authorization", "Bearer ", (2, 1, 0), 3),
        (TOKEN_IN_COOKIES, "cookie", "sid=", (2, 0), 4),
    ],
    ids=["in a header", "in cookies"],
)
def test_stored_requests_get_the_token_of_the_new_login(
    serve, tmp_path, spider, header, prefix, limits, items
):
    tokens = []

    def answer(request):
        if request.method == "POST":
            tokens.append(str(len(site.log)))
            return tokens[-1]
        is_member = tokens and request.headers.get(header) == prefix + tokens[-1]
        return "member" if is_member else "guest"

    site = serve(answer)
    (tmp_path / "mine.py").write_text(spider)
    words = ("runspider", "mine.py", f"-asite={site.url()}", "-sJOBDIR=job", "-O", "items.jsonl")
    for pages in limits:
        scrapy(*words, f"-sCLOSESPIDER_PAGECOUNT={pages}", cwd=tmp_path, env=in_project())
    assert len(tokens) == len(limits)
    assert read_jsonl(tmp_path / "items.jsonl") == [{"price": "member"}] * items


LATE_LOGIN = """
import scrapy
class Late(scrapy.Spider):
    name = "late"
    async def start(self):
        yield scrapy.Request(self.site)
    def parse(self, response):
        yield from response.follow_all(map(str, range(200)))
        for door in ("front", "back"):
            yield scrapy.FormRequest(self.site + door, formdata={"password": ""})
"""


def test_a_login_too_late_to_be_repeated_gets_one_warning(serve, tmp_path):
    site = serve({"/": page()})
    (tmp_path / "mine.py").write_text(LATE_LOGIN)
    words = ("runspider", "mine.py", f"-asite={site.url()}", "-sCLOSESPIDER_PAGECOUNT=1")
    log = scrapy(*words, "-LWARNING", cwd=tmp_path, env=in_project()).stderr
    assert log.count("will not repeat it") == 1 and "/front is a login" in log
