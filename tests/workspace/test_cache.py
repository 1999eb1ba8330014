import resource

from pipeline.workspace.cache import Cached


def test_a_save_that_runs_out_of_room_keeps_the_old_content_and_leaves_no_draft(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cached = Cached("kind", "key")
    cached.save("old")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        cached.save("new" * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert cached.load() == "old"
    assert len([file for file in tmp_path.rglob("*") if file.is_file()]) == 1
