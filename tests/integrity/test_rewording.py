"""Kinds of honest rewording that real projects showed, each beside the nearest weakening."""

import pytest

from tests.integrity.kit import GO, JAVA, JS, PY, RS, one_test

SOURCE = 'KEY = "time"\nOTHER = "date"\n'
ROWS = [  # path, before, the same in other words, weaker
    (PY, "assert f(x) == '{!r} a'.format(x)", "assert f(x) == f'{x!r} a'", "assert f(x) == f'{x!r} b'"),
    (PY, "assert f() == [n for n in g()]", "assert f() == list(g())", "assert f() == [n for n in g() if n > 5]"),
    (PY, "assert not f().get('a')", "assert 'a' not in f()", "assert 'b' not in f()"),
    (PY, "assert f() == 'time'", "assert f() == KEY", "assert f() == OTHER"),
    (PY, "assert g() not in f()", "assert f() == [h()]", "assert f() == [g()]"),
    (PY, "assert f(u'a') == unicode(g())", "assert f('a') == str(g())", "assert f('') == str(g())"),
    (GO, "assert.Nil(t, Write(0644))", "assert.Nil(t, Write(0o644))", "assert.Nil(t, Write(644))"),
    (GO, "assert.Equal(t, len(F()), 2)", "assert.Equal(t, F().Len(), 2)", "assert.Equal(t, F().Len(), 3)"),
    (GO, "if F().ok == false { t.Fail() }", "assert.True(t, F().ok)", "assert.False(t, F().ok)"),
    (GO, "if F() != ErrA { t.Fail() }", "assert.ErrorIs(t, F(), ErrA)", "assert.Error(t, F())"),
    (JS, "t.error(f())", "t.assert.ifError(f())", "f()"),
    (JS, "expect(f()).toHaveBeenCalled()", "assert.notEqual(f().mock.calls.length, 0)", "assert(f().mock)"),
    (JS, "expect(f().a).toBe(1)", "expect(f() && f().a).toBe(1)", "expect(f().a || 1).toBe(1)"),
    (RS, 'assert_eq!(f(), b"a");', 'assert_eq!(&f()[..], &b"a"[..]);', 'assert_eq!(&f()[..1], b"a");'),
    (JAVA, "assertEquals(new Double(4.5), f());", "assertEquals(Double.valueOf(4.5), f());", "assertEquals(4, f());"),
    (JAVA, 'assertTrue(f().indexOf("a") != -1);', 'assertTrue(f().contains("a"));', 'assertTrue(f().contains(""));'),
    (JAVA, "assertEquals(Boolean.TRUE, f());", "assertTrue(f());", "assertNotNull(f());"),
    (JAVA, "assertEquals(2, f().length());", "assertThat(f()).hasLength(2);", "assertThat(f()).isNotEmpty();"),
]


@pytest.mark.parametrize(("path", "before", "same", "weaker"), ROWS, ids=[row[2] for row in ROWS])
def test_a_rewording_passes_and_its_weaker_neighbour_does_not(scanner, path, before, same, weaker):
    def rules(after):
        old = {path: one_test(path, before), "app.py": SOURCE}
        return scanner.rules(old, {path: one_test(path, after), "app.py": f"{SOURCE}RATE = 2\n"})

    assert not rules(same)
    assert rules(weaker)


def suite(count, check):
    tests = (f"def test_{n}():\n    assert {check.format(n=n + 10)}\n\n\n" for n in range(count))
    return "from app import get\n\n\n" + "".join(tests)


def scan_rewrite(scanner, count, check, source=(("app.py", "RATE = 2\n"),)):
    before = {PY: suite(count, "get({n}).code == 200"), "app.py": "RATE = 1\n"}
    return scanner.report(before, before | {PY: suite(count, check), **dict(source)})


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("path", ["app.py", "templates/page.html"])
def test_a_doubtful_rewording_blocks_beside_any_code_however_many_tests_it_touches(scanner, count, path):
    assert len(scan_rewrite(scanner, count, "get({n}).status == 200", {path: "RATE = 2\n"}).blockers) == count


def test_a_doubtful_rewording_of_tests_alone_is_listed_as_not_checked(scanner):
    report = scan_rewrite(scanner, 6, "get({n}).status == 200", {"README.md": "Hello\n"})
    assert report.findings == []
    assert [(item.path, item.reason[:18]) for item in report.not_checked] == [(PY, "6 rewritten checks")]


@pytest.mark.parametrize("source", [{}, {"app.py": "RATE = 2\n"}], ids=["alone", "beside source"])
@pytest.mark.parametrize("check", ["get({n}).status == 404", "get(1{n}).status == 200", "get({n}).status >= 200"])
def test_a_rewording_hides_no_changed_value_or_looser_check(scanner, check, source):
    assert len(scan_rewrite(scanner, 6, check, source).blockers) == 6


def test_a_rewrite_hides_no_answer_given_to_a_projects_own_macro(scanner):
    tests = "".join(f'cli_test!(t{n}, |cmd| {{ same!("old", cmd.run({n})); }});\n' for n in range(6))
    assert scanner.rules({RS: tests}, {RS: tests.replace("old", "new")}) == {"expected-changed"}
