import pytest

from pipeline.core.errors import PlanlockError
from pipeline.core.settings_file import load_settings


def load(text, name="planlock.toml"):
    return load_settings({name: text if isinstance(text, bytes) else text.encode()}.get)


def test_the_ways_that_people_write_settings_agree():
    plain = load("[tests]\nverify = ['make', 'check it']\npass_env = ['A']\n")
    assert plain.tests.verify == ("make", "check it")
    assert load("\ufeff[tests]\r\nverify = 'make \"check it\"'\r\npass-env = 'A'\r\n") == plain
    nested = "[tool.planlock.tests]\nverify = ['make', 'check it']\npass_env = ['A']\n"
    assert load(nested, "pyproject.toml") == load(nested) == plain
    assert load("[project]\nname = 'planlock'\n", "pyproject.toml") is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[limts]\n", "unknown key limts (did you mean limits?)"),
        ("[limits]\nusd = '5'\n", "limits.usd must be a number, not '5'"),
        ("[limits]\nusd = nan\n", "limits.usd must be zero or more"),
        ("[sandbox]\nports = [true]\n", "sandbox.ports must be a whole number"),
        ("[actions.build]\noutputs = []\n", "actions.build.command is missing"),
        ("[tests]\nverify = 'make && make check'\n", "no shell runs it"),
        ("[tests\n", "line 1"),
        ("[tests]\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_setting_is_named(text, cause):
    with pytest.raises(PlanlockError, match=r"planlock\.toml") as error:
        load(text)
    assert cause in str(error.value)
