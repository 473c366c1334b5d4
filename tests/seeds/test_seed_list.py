import pytest

from crawlerproj.seeds import seed_list
from crawlerproj.seeds.seed_list import SeedList

ENTRIES = ["a.test", "http://b.test/x", "junk\udc80", "HTTP://A.test/", "junk\udc80", "a.test"]
MERGED = [
    ("http://a.test/", ("a.test", "HTTP://A.test/", "a.test")),
    ("http://b.test/x", ("http://b.test/x",)),
    (None, ("junk\udc80", "junk\udc80")),
]


@pytest.mark.parametrize("batch", [1, 4, 100])
def test_repeats_are_merged_in_the_lists_order(monkeypatch, batch):
    monkeypatch.setattr(seed_list, "_BATCH", batch)
    seeds = SeedList(ENTRIES)
    assert list(seeds.merged()) == MERGED
    assert (seeds.count, seeds.hosts) == (6, {"a.test", "b.test"})


def test_a_full_bloom_filter_loses_nothing(monkeypatch):
    monkeypatch.setattr(seed_list, "_BLOOM_URLS", 1)
    urls = [f"http://a.test/{n}" for n in range(100)]
    assert sorted(SeedList(urls * 2).merged()) == sorted((url, (url, url)) for url in urls)
