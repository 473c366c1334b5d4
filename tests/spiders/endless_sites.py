"""Traps, and honest sites that resemble them. Each maps a request target to its HTML."""

import secrets
from datetime import date, timedelta
from itertools import product
from urllib.parse import parse_qs, quote

REAL = [f"/real/{name}" for name in ("ash", "beech", "cedar", "elm", "fir", "larch", "oak", "yew")]
DAY = date(2026, 3, 4)
NOT_FOR_ROBOTS = '<meta name="robots" content="noindex,nofollow">'


def html(text, *links):
    return f"<title>Site</title><p>{text}</p>" + "".join(f'<a href="{to}">link</a>' for to in links)


def parameter(target, name, default=""):
    return parse_qs(target.partition("?")[2]).get(name, [default])[0]


def tokens(count):
    return [secrets.token_hex(16) for _ in range(count)]


def with_real_pages(trap):
    """Real pages in a chain, each with the trap's links."""

    def answer(target):
        text, links = trap(target)
        if target in REAL:
            return html(f"All about {target[::-1]}", *links, *REAL[REAL.index(target) :][:2])
        return html(text, *links, REAL[0])

    return answer


def return_addresses(target):
    here = quote(target, safe="")
    return f"Log in to go on to {target}", [f"/login?next={here}", f"/register?next={here}"]


def escaped_again(target):
    query = quote(target.partition("?")[2])
    return "Results", [f"/list?{query}&amp;amp;p={n}" for n in (1, 2)]


def session_ids(target):
    return target[:4], [f"/{name}?sid={secrets.token_hex(16)}" for name in ("index", "faq")]


def session_ids_in_paths(target):
    sid = secrets.token_hex(12)
    return target[-2:], [f"/{sid}/page{n}" for n in range(10, 40)]


def one_page_everywhere(target):
    return f"Nothing at {target}", [
        "/" * (target in REAL) + to for to in ("news/", "shop/", "help/")
    ]


def calendar(target):
    day = date.fromisoformat(parameter(target, "day", str(DAY)))
    return f"No events on {day}", [f"/cal?day={day + timedelta(n)}" for n in (-1, 1, 7, 30)]


def calendar_in_paths(target):
    day = date(*map(int, target.split("/")[2:5])) if target.startswith("/cal/") else DAY
    links = [f"/cal/{day + timedelta(n):%Y/%m/%d}" for n in (-1, 1, 7, 30, 365)]
    return f"No events on {day:%A, %B %d, %Y}", [*links, f"/add?on={day}"]


def filters(target):
    on = set(map(int, parameter(target, "f").split()))
    shown = [f"<li>Item {n}" for n in range(60) if all((n * 7 + f) % 5 for f in on)]
    links = ["/shop?f=" + "+".join(map(str, sorted(on ^ {f}))) for f in range(14)]
    return f"Filters: {sorted(on)}<p>{len(shown)} found{''.join(shown)}", links


def calendar_with_files(target):
    text, links = calendar(target)
    day, sid = parameter(target, "day"), secrets.token_hex(16)
    return f"{text}<a href=//files.test/{sid}/{day}.pdf></a>", links


def two_ids_a_page(target):
    return "Questions", [f"/faq?sid={token}" for token in tokens(2)]


def two_kinds_in_turn(target):
    kind = "week" if target.startswith("/day") else "day"
    return "No events", [f"/{kind}/{2 * number_in(target) + n}" for n in (1, 2)]


def months_of_days(target):
    n = number_in(target)
    days = [f"/day/{30 * n + k}" for k in range(30)]
    return "No events", [] if target.startswith("/day") else [f"/month/{n + 1}", *days]


def wiki_views(target):
    """Each says something new, and offers more ways to look at it."""
    n = number_in(target)
    links = [f"/w?title=T{3 * n + k}&do={do}" for k, do in enumerate(("log", "edit", "diff"), 1)]
    other_views = [link for link in links if parameter(link, "do") != parameter(target, "do")]
    return f"{NOT_FOR_ROBOTS * ('?' in target)}Change {n}", other_views


TRAPS = {
    trap.__name__: with_real_pages(trap)
    for trap in (
        *(return_addresses, escaped_again, session_ids, session_ids_in_paths),
        *(one_page_everywhere, calendar, calendar_in_paths, filters),
        *(calendar_with_files, two_ids_a_page, two_kinds_in_turn, wiki_views),
    )
}


def number_in(target):
    return int("".join(filter(str.isdigit, target)) or 0)


def gallery(size):
    def answer(target):
        n = number_in(target)
        return html(f"<img src=/{n}.jpg>", f"/?id={min(n + 1, size - 1)}")

    return answer, size


def numbered(size):
    def answer(target):
        n = number_in(target)
        return html(f"Product {n}", *(f"/{k}" for k in (2 * n + 1, 2 * n + 2) if k < size))

    return answer, size


def blog_by_day(size):
    def answer(target):
        n = number_in(target)
        if target.startswith("/post"):
            return html(f"Thought {n}")
        return html(f"Posts of {DAY + timedelta(n)}", f"/post/{n}", f"/day/{min(n + 1, size - 1)}")

    return answer, 2 * size


def blog_by_month(size):
    def answer(target):
        n, kind = number_in(target), target[1:4]
        if kind == "pos":
            return html(f"Thought {n}")
        if kind == "day":
            return html("Posts", f"/post/{n}")
        if kind == "mon":
            return html("Posts", *(f"/day/{n + k}" for k in range(20)))
        return html("Posts", *(f"/month/{k}" for k in range(0, size, 20)))

    return answer, 2 * size + size // 20 + 1


def articles_by_token(size):
    ids = tokens(size)

    def answer(target):
        n = ids.index(sid) if (sid := parameter(target, "sid")) else 0
        return html(f"Article {n}", *(f"/?sid={each}" for each in ids[n + 1 : n + 3]))

    return answer, size


def downloads(size):
    """Nothing but a file on another host tells its pages apart."""

    def answer(target):
        n = number_in(target)
        return html(f"<a href=//files.test/{7 * n}.gpx></a>", f"/track/{min(n + 1, size - 1)}")

    return answer, size


def unindexed_forum(size):
    def answer(target):
        n = number_in(target)
        if "topic" in target:
            return html(f"{NOT_FOR_ROBOTS}Topic {n}")
        topics = (f"/f?do=topic&id={20 * n + k}" for k in range(20))
        more = f"/f?do=list&page={min(n + 1, size // 20 - 1)}"
        return html(f"{NOT_FOR_ROBOTS * ('?' in target)}Topics from {20 * n}", *topics, more)

    return answer, size + size // 20


def unindexed_diary(size):
    names = ["".join(letters) for letters in product("bcdfghjk", repeat=3)][:size]

    def answer(target):
        n = names.index(target[7:]) if target != "/" else 0
        return html(f"{NOT_FOR_ROBOTS * bool(n)}Entry {n}", f"/diary/{names[min(n + 1, size - 1)]}")

    return answer, size


def unindexed_list(size):
    members = {f"/m?do=show&id={each}": f"Member {n}" for n, each in enumerate(tokens(size // 2))}
    members |= {f"/m?do=show&id={n}": f"Member {n}" for n in range(size // 2, size)}

    def answer(target):
        if target == "/":
            return html("Club", "/m?do=list")
        return NOT_FOR_ROBOTS + (
            html(members[target]) if target in members else html("All", *members)
        )

    return answer, size + 2


def listed(entries, *, a_list, depth=0):
    """Lists, each behind the one before, that link to the entries and say nothing themselves."""
    targets = list(entries)
    lists = [[]] * depth + [targets[n : n + a_list] for n in range(0, len(targets), a_list)]

    def answer(target):
        n = number_in(target)
        more = f"/list/{min(n + 1, len(lists) - 1)}" if len(lists) > 1 else "/"
        return entries.get(target) or html("All items", *lists[n], more)

    return answer, len(entries) + len(lists)


def sold_out(size):
    ids = tokens(size)
    related = [f"/p?id={each}" for each in ids[-2:]]
    texts = ["Sold out"] * 40 + [f"Product {n}" for n in range(40, size)]
    entries = {f"/p?id={each}": html(text, *related) for each, text in zip(ids, texts, strict=True)}
    return listed(entries, a_list=size, depth=1)


def state_in_scripts(size):
    entries = {f"/item/{each}": html(f"<script>id='{each}'</script>") for each in tokens(size)}
    return listed(entries, a_list=size, depth=2)


def embedded_files(size):
    entries = {f"/view/{n}": html(f"<object data=/{n}.pdf></object>") for n in range(size)}
    return listed(entries, a_list=20)


HONEST = (gallery, numbered, blog_by_day, blog_by_month, articles_by_token)
HONEST += (downloads, unindexed_forum, unindexed_diary, unindexed_list)
LISTED = (sold_out, state_in_scripts, embedded_files)
