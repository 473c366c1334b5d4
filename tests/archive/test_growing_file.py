import gzip
import resource
import shutil

import pytest

from crawlerproj.archive import growing_file
from crawlerproj.archive.writer import ArchiveWriter
from crawlerproj.core.errors import CrawlerError
from tests.archive.samples import exchange, prose, warc_records


def crashed(tmp_path, batches=2):
    """A copy of a folder whose writer is at work: what its death would leave."""
    writer = ArchiveWriter(tmp_path / "live")
    for number in range(batches):
        [capture] = writer.write([exchange(f"/{number}", prose(number, 8000))], {})
    shutil.copytree(tmp_path / "live", tmp_path / "dead")
    writer.close()
    return tmp_path / "dead" / capture.file


MEMBER = gzip.compress(prose(9, 20_000).encode())


@pytest.mark.parametrize(
    "tail",
    [b"", MEMBER[:1], MEMBER[:10], MEMBER[:30_000], MEMBER[:-1], bytes(5000)],
    ids=len,
)
def test_a_dead_writers_torn_tail_is_cut(tmp_path, tail):
    path = crashed(tmp_path)
    whole = path.read_bytes()
    path.write_bytes(whole + tail)

    ArchiveWriter(path.parent).close()

    assert path.read_bytes() == whole
    assert list(path.parent.iterdir()) == [path]


def test_a_file_torn_in_its_first_record_is_removed(tmp_path):
    path = crashed(tmp_path)
    path.write_bytes(path.read_bytes()[:50])
    ArchiveWriter(path.parent).close()
    assert list(path.parent.iterdir()) == []


def test_repair_reads_only_what_follows_the_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(growing_file, "_CHECKPOINT_BYTES", 40_000)
    path = crashed(tmp_path, batches=3)
    unreadable_start = bytes(100) + path.read_bytes()[100:]
    path.write_bytes(unreadable_start + MEMBER[:99])
    ArchiveWriter(path.parent).close()
    assert path.read_bytes() == unreadable_start


def test_files_of_live_writers_and_finished_files_are_left_alone(tmp_path):
    finished = tmp_path / "other.warc.gz"
    finished.write_bytes(b"not even gzip")
    live = ArchiveWriter(tmp_path)
    [first] = live.write([exchange("/a")], {})
    with (tmp_path / first.file).open("ab") as stream:
        stream.write(b"half of a write")

    second_writer = ArchiveWriter(tmp_path)
    [second] = second_writer.write([exchange("/b")], {})
    second_writer.close()

    assert second.file != first.file
    assert (tmp_path / first.file).read_bytes().endswith(b"half of a write")
    assert finished.read_bytes() == b"not even gzip"
    live.close()


def test_a_write_that_does_not_fit_leaves_the_file_whole(tmp_path):
    writer = ArchiveWriter(tmp_path)
    writer.write([exchange("/before")], {})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(CrawlerError, match=r"cannot write the archive in .*: File too large"):
            writer.write([exchange("/lost", prose(1, 20_000))], {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    [after] = writer.write([exchange("/after", "<p>later")], {})
    writer.close()

    assert {record.stored for record in warc_records(tmp_path, "response")} == {
        b"<p>hello",
        b"<p>later",
    }
    member = (tmp_path / after.file).read_bytes()[after.offset :][: after.length]
    assert b"<p>later" in gzip.decompress(member)
