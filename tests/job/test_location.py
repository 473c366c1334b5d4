from pathlib import Path

import pytest

from crawlerproj.job.location import choose_job


@pytest.mark.parametrize("state", ["state", "crawls/state"], ids=["a home", "no home"])
def test_a_job_that_cannot_be_in_crawls_goes_somewhere_private(
    tmp_path, monkeypatch, caplog, state
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / state))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    Path("crawls").touch()  # Unlike a mode, this stops root too.
    folder = Path(choose_job(None, None, "shop")).parent
    assert folder.parent == (tmp_path / "state" if state == "state" else tmp_path)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert str(folder) in caplog.text
