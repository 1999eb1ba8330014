import posixpath
from collections.abc import Iterable

from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import split_id


def nearby_test_files(change: Change, tests: Iterable[str]) -> list[str]:
    """The files among these tests that changed, or are named after a file that did: the likeliest to fail."""
    stems = {posixpath.basename(path).split(".")[0].strip("_") for path in change.files}
    files = {split_id(test)[0] for test in tests} & change.head.entries.keys()
    return sorted(file for file in files if any(stem and stem in posixpath.basename(file) for stem in stems))
