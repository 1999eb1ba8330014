import pytest

from pipeline.workspace.sandbox.runner import BACK_ENDS, Sandbox


def skip_unless_it_starts(name):
    if fault := Sandbox(name).fault() if name in BACK_ENDS else "it is not for this system":
        pytest.skip(f"{name}: {fault}")
