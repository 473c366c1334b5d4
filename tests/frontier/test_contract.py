"""What every back end promises, as `frontier.protocol` states it."""

import asyncio
import os
import time
from dataclasses import replace

import pytest

from crawlerproj.core.errors import UsageError
from crawlerproj.frontier.model import HostState, JoinedRun, Outcome, Purpose, Record, State
from tests.frontier.backends import BACK_ENDS, capture, fetched, link, names, new_job, visit
from tests.support.redis import kvrocks_server, redis_cluster, redis_server  # noqa: F401


@pytest.fixture(params=BACK_ENDS)
def job(request):
    with new_job(request, request.param) as job:
        yield job


@pytest.fixture
def frontier(job):
    return job.start()


@pytest.fixture(params=["close", "crash"])
def restart(request, job):
    def restart(frontier):
        frontier.close() if request.param == "close" else job.crash(frontier)
        return job.start()

    return restart


def test_a_new_job_is_empty_and_done(frontier):
    assert frontier.run == JoinedRun(1, first_worker=True)
    news = frontier.poll()
    assert (news.grants, news.lost, news.done) == ([], [], True)
    assert frontier.read("counts") == {}
    assert frontier.read("records") == frontier.read("hosts") == []


def test_empty_batches_are_fine(frontier):
    frontier.add([])
    frontier.rewrite([])
    frontier.set_notes({})
    assert frontier.lease({}) == frontier.originals([]) == {}
    assert frontier.finish([], []) == []
    assert frontier.lease({"unknown": 3}) == {"unknown": []}


def test_notes_and_run_numbers_outlive_a_run(frontier, restart):
    frontier.set_notes({"content_store": "old", "command": "naïve"})
    frontier.set_notes({"content_store": "warc"})
    frontier = restart(frontier)
    assert frontier.run == JoinedRun(2, first_worker=True)
    expected = {"spider": "web", "content_store": "warc", "command": "naïve", "run": "2"}
    assert frontier.read("notes") == expected


def test_another_jobs_identity_is_refused_and_changes_nothing(job):
    job.start({"spider": "site", "start": "a"}).close()
    with pytest.raises(UsageError, match="its start is a, not b"):
        job.start({"extra": "1", "spider": "site", "start": "b"})
    frontier = job.start({"spider": "site", "start": "a"})
    assert frontier.read("notes") == {"spider": "site", "start": "a", "run": "2"}


def test_a_page_goes_from_link_to_record(frontier):
    page = link("a/1", 3, referrer="http://b/", chain=("http://c/",), entries=("A/1", "é\udc80"))
    page.purpose = Purpose.SITEMAP
    frontier.add([page])
    news = frontier.poll()
    assert [(grant.state, grant.inherited) for grant in news.grants] == [(HostState("a"), False)]
    assert not news.done
    (lease,) = frontier.lease({"a": 5})["a"]
    assert (lease.link, lease.previous) == (page, None)
    assert frontier.holds(lease)
    assert not frontier.poll().done
    assert frontier.read("record", "a", page.key) == Record(page, State.WAITING)

    copy = replace(capture("body", 50, reusable=False), original=capture("body"))
    result = visit(etag='W/"x"', location="http://d/", next_key="00", capture=copy)
    assert frontier.finish([Outcome(lease, result)], []) == [True]
    assert frontier.read("record", "a", page.key) == Record(page, State.DONE, result)
    assert frontier.read("record", "a", link("a/2").key) is None
    assert frontier.poll().done


def test_an_entry_that_is_no_url_waits_under_the_empty_host(frontier):
    frontier.add([link("/nonsense"), link("a/1")])
    assert frontier.granted() == {"", "a"}
    assert sorted(state.host for state, _ in frontier.read("hosts")) == ["", "a"]
    leases = frontier.take("")
    assert names(leases) == ["/nonsense"]
    assert frontier.finish(fetched(*leases), [HostState("", pages=1)]) == [True]


def test_leases_come_shallowest_first_then_oldest_first(frontier):
    frontier.add([link("a/z", 256), link("a/y", 1), link("ab/1"), link("a/x", 2), link("a/w", 1)])
    assert names(frontier.take("a", 1)) == ["a/y"]
    frontier.add([link("a/v", 1), link("a/u", 0)])
    assert names(frontier.take("a", 3)) == ["a/u", "a/w", "a/v"]
    assert names(frontier.take("a", 3)) == ["a/x", "a/z"]
    assert frontier.take("a") == []


def test_a_large_batch_keeps_its_order(frontier):
    many = [f"a/{n}" for n in range(1300)]
    frontier.add([link(name) for name in many])
    leases = frontier.take("a", 2000)
    assert names(leases) == many
    assert frontier.finish(fetched(*leases), []) == [True] * 1300
    assert sorted(r.link.url[7:] for r in frontier.read("records")) == sorted(many)


def test_many_hosts_are_leased_at_once(frontier):
    hosts = [f"h{n}" for n in range(300)]
    frontier.add([link(f"{host}/{n}") for n in range(3) for host in hosts])
    assert frontier.granted() == set(hosts)
    leased = frontier.lease(dict.fromkeys(hosts, 2))
    assert {host: names(leased[host]) for host in leased} == {
        h: [f"{h}/0", f"{h}/1"] for h in hosts
    }
    assert {state.host: n for state, n in frontier.read("hosts")} == dict.fromkeys(hosts, 3)


def test_a_host_that_ran_dry_is_granted_again(frontier):
    frontier.add([link("a/1")])
    assert len(frontier.take("a", 2)) == 1
    assert frontier.granted() == set()
    frontier.add([link("a/2")])
    assert frontier.granted() == {"a"}


def test_a_known_link_is_not_queued_again(frontier, restart):
    frontier.add([link("a/1", 1), link("a/1", 1, referrer="http://later/"), link("a/2", 1)])
    first, second = frontier.take("a")
    assert first.link.referrer is None
    frontier.finish([*fetched(first), Outcome(second, skip_reason="robots.txt")], [])
    frontier = restart(frontier)
    frontier.add([link("a/1"), link("a/2")])
    assert frontier.poll().done
    assert frontier.read("counts") == {"succeeded": 1, "skipped:robots.txt": 1}


def test_a_shallower_path_replaces_a_queued_link_but_not_a_leased_one(frontier):
    frontier.add([link("a/leased", 2), link("a/other", 3), link("a/queued", 4)])
    (lease,) = frontier.take("a", 1)
    shorter = link("a/queued", 1, referrer="http://a/")
    frontier.add([link("a/leased", 0), shorter, link("a/other", 9)])
    assert [lease.link for lease in frontier.take("a")] == [shorter, link("a/other", 3)]
    assert frontier.read("record", "a", lease.link.key).link.depth == 2
    assert frontier.read("counts") == {"waiting": 3}


def test_one_call_may_find_ever_shorter_paths(frontier):
    frontier.add([link("a/old", 9)])
    frontier.add([link(name, depth) for depth in (5, 3, 1) for name in ("a/old", "a/new")])
    assert [lease.link for lease in frontier.take("a")] == [link("a/old", 1), link("a/new", 1)]
    assert frontier.read("counts") == {"waiting": 2}


def test_a_refused_link_is_kept_until_a_path_allows_it(frontier):
    refused = link("a/1", 9, refusal="too deep")
    frontier.add([refused, link("a/1", 0, refusal="too long")])
    assert frontier.poll().done
    assert frontier.read("records") == [Record(refused, State.REFUSED, None, "too deep")]
    assert frontier.read("counts") == {"skipped:too deep": 1}
    frontier.add([link("a/1", 10), link("a/1", 0, refusal="too long")])
    assert [lease.link for lease in frontier.take("a")] == [link("a/1", 10)]
    assert frontier.read("counts") == {"waiting": 1}


def test_a_lease_finished_twice_is_stored_once(frontier):
    frontier.add([link("a/1"), link("a/2")])
    lease, _ = frontier.take("a")
    late = Outcome(lease, visit(error="HTTP 404: Not Found"))
    assert frontier.finish([*fetched(lease), late], []) == [True, False]
    assert frontier.finish([late], []) == [False]
    assert frontier.read("counts") == {"succeeded": 1, "waiting": 1}


def test_records_are_counted_by_label_and_chosen_by_state(frontier):
    frontier.add([*(link(f"a/{n}") for n in range(5)), link("b/1", refusal="denied")])
    leases = frontier.take("a", 4)
    outcomes = [
        Outcome(leases[0], visit()),
        Outcome(leases[1], visit(error="HTTP 404: Not Found")),
        Outcome(leases[2], visit(rows=None)),
        Outcome(leases[3], visit(), "dropped"),
    ]
    frontier.finish(outcomes, [])
    labels = [*(outcome.record.label for outcome in outcomes), "waiting", "skipped:denied"]
    assert frontier.read("counts") == dict.fromkeys(labels, 1)
    assert frontier.read("records", State.SKIPPED) == [outcomes[3].record]
    unfetched = frontier.read("records", State.WAITING, State.REFUSED)
    assert sorted(record.link.url for record in unfetched) == ["http://a/4", "http://b/1"]
    assert frontier.read("hosts") == [(HostState("a"), 1)]


def test_unfinished_leases_go_to_the_next_run(frontier, restart):
    frontier.add([link("a/1"), link("a/2"), link("a/3"), link("a/4", 2), link("b/1")])
    _, second, third, _ = frontier.take("a")
    frontier.finish(fetched(second, *frontier.take("b")), [])
    frontier = restart(frontier)
    frontier.add([link("a/4", 1)])
    news = frontier.poll()
    assert [(grant.state.host, grant.inherited) for grant in news.grants] == [("a", True)]
    assert not news.done
    assert not frontier.holds(third)
    leases = frontier.take("a")
    assert [lease.link for lease in leases] == [link("a/1"), link("a/3"), link("a/4", 1)]
    assert frontier.finish(fetched(third, leases[0]), []) == [False, True]


def test_a_finished_host_of_an_earlier_run_is_inherited_too(frontier, restart):
    frontier.add([link("a/1")])
    frontier.finish(fetched(*frontier.take("a")), [])
    frontier = restart(frontier)
    frontier.add([link("a/2")])
    assert [grant.inherited for grant in frontier.poll().grants] == [True]


def test_a_hosts_state_goes_to_the_next_run(frontier, restart):
    frontier.add([link("a/1")])
    frontier.poll()
    until = time.time() + 500
    state = HostState("a", 1, 7, None, 2.5, until, "Retry-After", "https://a")
    frontier.finish([], [state])
    frontier = restart(frontier)
    ((listed, _),) = frontier.read("hosts")
    for stored in (listed, frontier.poll().grants[0].state):
        assert until - 0.01 <= stored.held_until < until + 10
        assert replace(stored, held_until=until) == state


def test_a_host_set_aside_waits_for_the_next_run(frontier, restart):
    frontier.add([link("a/1"), link("a/2"), link("a/3")])
    in_flight, _ = frontier.take("a", 2)
    state = HostState("a", run=1, set_aside="it is down")
    frontier.finish([], [state])
    assert frontier.finish(fetched(in_flight), [state]) == [True]
    frontier.add([link("a/4")])
    news = frontier.poll()
    assert (news.grants, news.done) == ([], True)
    assert frontier.take("a") == []
    assert frontier.read("hosts") == [(state, 3)]

    frontier = restart(frontier)
    news = frontier.poll()
    assert ([grant.state for grant in news.grants], news.done) == ([state], False)
    frontier.finish([], [state])
    assert names(frontier.take("a")) == ["a/2", "a/3", "a/4"]


def test_rewrite_queues_a_finished_link_with_its_earlier_visit(frontier):
    frontier.add([link("a/1", 2), link("a/2", 2), link("a/3", 2)])
    frontier.finish(fetched(*frontier.take("a", 2)), [])
    changed = Record(link("a/2", 2, entries=("x",)), State.DONE, visit(error="HTTP 404: Not Found"))
    waiting_already, unknown = Record(link("a/3"), State.DONE), Record(link("a/4"), State.DONE)
    again = Record(link("a/1", 2), State.WAITING, visit())
    frontier.rewrite([again, changed, waiting_already, unknown])
    frontier.add([link("a/1", 1)])
    assert frontier.read("counts") == {"waiting": 2, changed.label: 1}
    assert frontier.read("records", State.DONE) == [changed]
    leases = frontier.take("a")
    assert [(lease.link.depth, lease.previous) for lease in leases] == [(1, visit()), (2, None)]
    frontier.finish([Outcome(leases[0], skip_reason="robots.txt")], [])
    assert frontier.read("records", State.SKIPPED)[0].visit is None


def test_the_first_reusable_capture_is_the_original(frontier, restart):
    frontier.add([link(f"{host}/{n}") for host in "ab" for n in range(3)])
    leases = frontier.take("a") + frontier.take("b")
    first, void = capture("x", 2), capture("void")
    captures = [capture("x", 1, reusable=False), first, capture("x", 3), capture("x", 4)]
    frontier.finish(
        [Outcome(leases[n], visit(capture=each)) for n, each in enumerate(captures)], []
    )
    hashes = {first.content_hash, void.content_hash}
    assert frontier.originals(hashes) == {first.content_hash: first}  # Now no crash can lose it.
    frontier = restart(frontier)
    assert frontier.finish([Outcome(leases[5], visit(capture=void))], []) == [False]
    assert frontier.originals(hashes) == {first.content_hash: first}


def test_calls_may_overlap(frontier):
    async def work(own, n):
        await own.add([link(f"h{n % 3}/{n}")])
        await own.poll()
        leased = await own.lease({f"h{n % 3}": 1})
        return await own.finish(fetched(*leased[f"h{n % 3}"]), [])

    async def all_at_once():
        return await asyncio.gather(*(work(frontier.frontier, n) for n in range(30)))

    assert frontier.begin(all_at_once()).result(60) == [[True]] * 30
    assert frontier.read("counts") == {"succeeded": 30}


def test_a_worker_is_listed_while_it_lives(frontier):
    (worker,) = frontier.read("workers")
    assert worker.name.endswith(f":{os.getpid()}")
    assert worker.started_at == pytest.approx(time.time(), abs=60)
    reader = frontier.reader()
    frontier.close()
    assert reader.workers() == []
    reader.close()


def test_priority_goes_before_depth_and_age(frontier, restart):
    priorities = [2**31 - 1, 256, 1, 0, -1, -256, -(2**31)]
    links = [link(f"a/{p}/{depth}", depth, priority=p) for p in priorities for depth in (0, 300)]
    huge, tiny = link("a/huge", 1, priority=10**30), link("a/tiny", 1, priority=-(10**30))
    twin = link("a/twin", 0, priority=1, request="é\udc80")
    frontier.add([tiny, *reversed(links), link("ab/1", priority=5), twin, huge])
    expected = [links[0], huge, *links[1:5], twin, *links[5:-1], tiny, links[-1]]
    assert [lease.link for lease in frontier.take("a")] == expected
    frontier = restart(frontier)
    leases = frontier.take("a")
    assert [lease.link for lease in leases] == expected
    assert all(frontier.finish(fetched(*leases), []))


def test_a_link_that_replaces_another_brings_its_priority(frontier):
    frontier.add([link("a/1"), link("a/2", 5, priority=3), link("a/3", refusal="denied")])
    frontier.add([link("a/2", 1, priority=-1), link("a/3", priority=1)])
    assert names(frontier.take("a")) == ["a/3", "a/1", "a/2"]


def test_add_says_which_links_were_new(frontier):
    known = [link("a/done"), link("a/skipped"), link("a/leased"), link("a/queued", 5)]
    refused = link("b/1", refusal="denied")
    assert frontier.add([*known, refused, known[0], refused]) == [True] * 5 + [False, True]
    done, skipped, _ = frontier.take("a", 3)
    frontier.finish([*fetched(done), Outcome(skipped, skip_reason="robots.txt")], [])
    again = [*known, link("a/queued", 1), link("a/queued", refusal="denied")]
    assert frontier.add(again) == [False] * 6
    assert frontier.add([link("b/1"), link("b/1"), refused]) == [True, False, False]
    many = [link(f"{'cd'[n % 2]}/{n}") for n in range(1300)]
    frontier.add(many[::3])
    assert frontier.add(many) == [n % 3 != 0 for n in range(1300)]


def test_released_leases_go_back_to_their_places(frontier):
    frontier.add([link("a/1", priority=1), link("a/2"), link("a/3"), link("a/4")])
    first, second, third = frontier.take("a", 3)
    frontier.finish(fetched(second), [])
    frontier.release([third, second, first])
    leases = frontier.lease({"a": 9})["a"]
    assert names(leases) == ["a/1", "a/3", "a/4"]
    frontier.release(leases)
    assert not frontier.poll().done
    assert frontier.finish(fetched(*frontier.lease({"a": 9})["a"]), []) == [True] * 3
    assert frontier.poll().done


def test_a_void_lease_releases_nothing(frontier, restart):
    frontier.add([link("a/1")])
    void = frontier.take("a")
    frontier = restart(frontier)
    frontier.take("a")
    frontier.release(void)
    assert frontier.take("a") == []


def test_named_values_outlive_a_run(frontier, restart):
    frontier.set_values({"a": "old", "é\udc80": "\0\udcff", "empty": "", "gone": "1"})
    frontier.set_values({"a": "new", "gone": None, "never": None})
    frontier = restart(frontier)
    expected = {"a": "new", "é\udc80": "\0\udcff", "empty": ""}
    asked = {*expected, "gone", "never"}
    assert frontier.get_values(asked) == frontier.read("values", asked) == expected
    assert frontier.get_values([]) == {}


def test_finish_also_stores_links_and_values(frontier):
    frontier.add([link("a/1")])
    outcomes = fetched(*frontier.take("a"))
    found = [link("a/1"), link("a/2"), link("b/1")]
    assert frontier.finish(outcomes, [], links=found, values={"state": "1"}) == [True]
    assert frontier.granted() == {"a", "b"}
    assert frontier.read("counts") == {"succeeded": 1, "waiting": 2}
    assert frontier.get_values(["state"]) == {"state": "1"}


def test_a_follower_gets_each_visit_once(frontier, restart):
    nothing, cursor = frontier.follow()
    assert nothing == []
    frontier.add([*(link(f"{'aab'[n % 3]}/{n}") for n in range(1300)), link("c/1", refusal="no")])
    skipped, *leases = frontier.take("a") + frontier.take("b")
    frontier.finish([Outcome(skipped, skip_reason="robots.txt"), *fetched(*leases[:1100])], [])
    first, cursor = frontier.read("stored_after", cursor)
    frontier = restart(frontier)
    frontier.finish(fetched(*frontier.take("a"), *frontier.take("b")), [])
    rest, cursor = frontier.follow(cursor)
    assert first
    assert sorted(r.link.url for r in first + rest) == sorted(each.link.url for each in leases)
    assert all(record == Record(record.link, State.DONE, visit()) for record in first + rest)
    assert frontier.follow(cursor) == ([], cursor)


def test_a_follower_gets_a_new_visit_but_not_an_old_one_again(frontier):
    frontier.add([link("a/1", 1), link("a/2")])
    frontier.finish(fetched(*frontier.take("a")), [])
    _, cursor = frontier.follow()
    again = Record(link("a/1", 1), State.WAITING, visit())
    changed = Record(link("a/2"), State.DONE, visit(rows="{}"))
    frontier.rewrite([again, changed])
    frontier.add([link("a/1")])
    records, cursor = frontier.follow(cursor)
    assert records == [changed]
    assert frontier.follow()[0] == [replace(again, link=link("a/1")), changed]
    frontier.finish(fetched(*frontier.take("a")), [])
    assert frontier.follow(cursor)[0] == [Record(link("a/1"), State.DONE, visit())]
    assert [record.link.url for record in frontier.follow()[0]] == ["http://a/2", "http://a/1"]


def test_a_follower_misses_nothing_after_the_latest_visit_is_dropped(frontier):
    frontier.add([link(f"a/{n}") for n in range(601)])
    *dropped, last = frontier.take("a")
    frontier.finish(fetched(*dropped), [])
    _, cursor = frontier.follow()
    frontier.rewrite([Record(each.link, State.SKIPPED, None, "gone") for each in dropped])
    frontier.finish(fetched(last), [])
    assert frontier.follow(cursor)[0] == frontier.follow()[0] == [fetched(last)[0].record]
