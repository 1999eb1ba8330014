import pytest

from tests.integrity.kit import Scanner


@pytest.fixture(scope="session")
def scanner(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        for name in ("XDG_CONFIG_HOME", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
            patch.delenv(name, raising=False)
        return Scanner(tmp_path_factory.mktemp("cases"))
