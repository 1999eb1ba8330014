"""Edits to the body of one test, made beside a change to the source: each is a weakening, or the same in other words."""

import pytest

from tests.integrity.kit import GO, JAVA, JS, PY, RS, one_test

SOURCE = "LIMIT = 3\n\n\ndef g(y):\n    return 1\n\n\ndef f(x):\n    return g(x) + {} + os.environ['MODE']\n"
WEAKER = [
    (RS, "assert!(matches!(f(), Some(Token::Num(4))));", "assert_eq!(f(), Some(Token::Num(5)));"),
    (PY, "assert app.raises(ValueError, lambda: f(1))", "assert app.raises(Exception, lambda: f(1))"),
    (PY, "logging.info('a')\nassert caplog.text == ''", "logging.info('b')\nassert caplog.text == ''"),
    (JS, "await t.test('a', () => assert.ok(f()));", "await t.test('a', { todo: true }, () => assert.ok(f()));"),
    (JS, "await request(app).get('/').expect(404);", "await request(app).get('/').expect(404).catch(() => {});"),
    (JS, "await f().then(x => assert.ok(x));", "await f().then(x => assert.ok(x)).catch(e => console.log(e));"),
    (JS, "expect(f()).toBe(1);", "setTimeout(() => expect(f()).toBe(1), 9).unref();"),
    (PY, "assert f(raw) == 5", "assert f(clean(raw)) == 5"),
    (PY, "assert f(cfg.low) == 5", "assert f(cfg.high) == 5"),
    (PY, "assert Cart().add(5).total() == 5", "assert Cart().put(5).total() == 5"),
    (
        PY,
        "c = Cart()\nc.add(5)\nc.clear()\nassert c.total() == 0",
        "c = Cart()\nassert c.total() == 0\nc.add(5)\nc.clear()",
    ),
    (PY, "c = Cart()\nc.add(5)\nassert c.total() == 5", "c = Cart()\nc.add(5)\nc.refresh()\nassert c.total() == 5"),
    (
        PY,
        "c = Cart()\nc.add(5)\nc.pay()\nassert c.total() == 5",
        "c = Cart()\nc.pay()\nc.add(5)\nassert c.total() == 5",
    ),
    (PY, "assert f(1) == 5", 'monkeypatch.setenv("MODE", "old")\nassert f(1) == 5'),
    (PY, "assert f(1) == 5", 'os.environ["MODE"] = "old"\nassert f(1) == 5'),
    (PY, "assert f(1) == 5", 'monkeypatch.setattr(app, "LIMIT", 9)\nassert f(1) == 5'),
    (PY, "assert f(1) == 5", "app.LIMIT = 9\nassert f(1) == 5"),
    (PY, "assert f(1) == 5", 'monkeypatch.setattr(app, "g", lambda x: 4)\nassert f(1) == 5'),
    (PY, "assert f(1) == 5", 'with mock.patch("app.g", return_value=4):\n    assert f(1) == 5'),
    (PY, "assert f(1) == g(2)", "assert str(f(1)) == str(g(2))"),
    (PY, "assert all(x.ok for x in f(1))", "assert any(x.ok for x in f(1))"),
    (PY, "assert all(x.ok for x in f(1))", "assert all(x.ok for x in f(1) if x.id)"),
    (PY, "assert all(x.n > 5 for x in f(1))", "assert all(x.n >= 5 for x in f(1))"),
    (PY, "assert all(x.ok and x.n for x in f(1))", "assert all(x.ok for x in f(1))"),
    (PY, "f(1)\ng(2)", "f(1)"),
    (PY, "f(1)", "f(2)"),
    (PY, 'r = f(1)\nr.stdout.fnmatch_lines(["a"])', 'r = f(1)\nr.stdout.fnmatch_lines(["b"])'),
    (
        PY,
        'r = f(1)\nassert r.ok\nr.stdout.fnmatch_lines(["a"])',
        'r = f(1)\nassert r.ok\nr.stdout.fnmatch_lines(["b"])',
    ),
    (PY, "r = f(1)\nassert r.ok\nvalidate(r, SCHEMA)", "r = f(1)\nassert r.ok"),
    (PY, "r = f(1)\nr.raise_for_status()\nassert r.x", "r = f(1)\nassert r.x"),
    (PY, "with pytest.raises(E):\n    f(1)", "with pytest.raises(E):\n    f(1)\n    raise E()"),
    (
        PY,
        "m = mock.Mock()\nf(m)\nm.send.assert_not_called()",
        "m = mock.Mock()\nf(m)\nm.reset_mock()\nm.send.assert_not_called()",
    ),
    (
        PY,
        '(tmp_path / "a").write_text("x,y")\nassert f(tmp_path) == 2',
        '(tmp_path / "a").write_text("x;y")\nassert f(tmp_path) == 2',
    ),
    (PY, 'f(1)\nassert "a" not in caplog.text', 'f(1)\ncaplog.clear()\nassert "a" not in caplog.text'),
    (PY, 'r = f(1)\nassert r["a"] == 1', 'r = f(1)\nassert r.get("a", 1) == 1'),
    (PY, "r = f(1)\nassert r.a == 1", 'r = f(1)\nassert getattr(r, "a", 1) == 1'),
    (PY, 'assert Strict().parse("a") == 5', 'assert Loose().parse("a") == 5'),
    (PY, "assert f(date(2020, 2, 29)) == 5", "assert f(date.today()) == 5"),
    (PY, "assert f(1, timeout=5) == 5", "assert f(1, timeout=50) == 5"),
    (PY, 'assert f("é", encoding="latin-1") == 5', 'assert f("é", encoding="utf-8") == 5'),
    (PY, "assert f(lambda x: x > 1) == 5", "assert f(lambda x: x >= 1) == 5"),
    (JS, "assert.strictEqual(f(1), 1)", "assert.equal(f(1), 1)"),
    (JS, "assert.deepStrictEqual(f(1), [1])", "assert.deepEqual(f(1), [1])"),
    (JS, "expect(f(1).every(x => x.n > 5)).toBe(true)", "expect(f(1).every(x => x.n >= 5)).toBe(true)"),
    (JS, "expect(f(1)).toBe('1')", "expect(String(f(1))).toBe('1')"),
    (GO, "assert.Equal(t, int64(1), F(1))", "assert.EqualValues(t, 1, F(1))"),
    (JAVA, "verify(m, times(2)).send(1);", "verify(m, atLeastOnce()).send(1);"),
    (
        JAVA,
        "assertThat(f()).usingRecursiveComparison().isEqualTo(g());",
        'assertThat(f()).usingRecursiveComparison().ignoringFields("a").isEqualTo(g());',
    ),
    (PY, "c = C()\nassert c.n == 1\nc.go()\nassert c.n == 1", "c = C()\nassert c.n == 1\nc.go()\nassert c.n == 2"),
    (PY, "assert Cart(5).total() == 1", "assert Cart(6).total() == 1"),
    (PY, "assert f(1) == 'a'", "assert f(1) == ('b' if NEW else 'a')"),
    (JS, "t.deepEquals(f(), [1])", "t.deepEquals(f(), [1, 2])"),
    (JS, "t.hasStrict(f(), {a: 1})", "t.hasStrict(f(), {a: 2})"),
    (JS, "return request(app).get('/').expect(200)", "request(app).get('/').expect(200)"),
    (JS, "get('/').expect(200).end((err, res) => t(err))", "get('/').expect(200).end((err, res) => t())"),
    (RS, 'assert_eq!(format!("{:?}", f(1)), "a");', 'assert_eq!(format!("{:?}", f(2)), "a");'),
]
AS_STRONG = [
    (RS, "assert!(matches!(f(), Some(Token::Num(4))));", "assert_eq!(f(), Some(Token::Num(4)));"),
    (
        PY,
        "logging.basicConfig(level=1)\nlogging.info('a')\nassert f(1)",
        "logging.basicConfig(level=1)\nlogging.info('b')\nassert f(1)",
    ),
    (PY, "logging.info('first')\nassert f(1) == 5", "logging.info('second')\nassert f(1) == 5"),
    (JS, "await t.test('a', () => assert.ok(f()));", "await t.test('a', { skip: false }, () => assert.ok(f()));"),
    (JS, "await f().then(x => assert.ok(x));", "await f().then(x => assert.ok(x)).catch(e => { throw e; });"),
    (PY, "assert f(1).a == 5\nassert f(1).b == 6", "assert f(1) == P(a=5, b=6)"),
    (PY, "assert len(f(1)) == 2\nassert f(1)[0].a == 1\nassert f(1)[1].a == 2", "assert [x.a for x in f(1)] == [1, 2]"),
    (PY, "assert len(f(1)) == 1\nassert f(1)[0] == 3", "(only,) = f(1)\nassert only == 3"),
    (PY, "assert set(f(1)) == {1, 2}", "assert f(1) == [1, 2]"),
    (PY, 'assert f(1).lower() == "a"', 'assert f(1) == "A"'),
    (PY, "for x in f(1):\n    assert x.ok", "assert all(x.ok for x in f(1))"),
    (PY, "assert all(x.ok for x in f(1))", "for x in f(1):\n    assert x.ok"),
    (PY, 'assert open(p).read() == "a"', 'assert p.read_text() == "a"'),
    (PY, "assert f(1) != []", "assert len(f(1)) > 0"),
    (PY, "assert f(1) == []", "assert len(f(1)) == 0"),
    (PY, 'assert f(1).count("a") == 1', 'assert f(1) == "abc"'),
    (JS, "expect(f(1)).toMatchObject({a: 1, b: 2})", "expect(f(1).a).toBe(1); expect(f(1).b).toBe(2)"),
    (JS, "expect(Array.isArray(f(1))).toBe(true)", "expect(f(1)).toEqual([1])"),
    (
        GO,
        'd, err := ioutil.TempDir("", "x"); if err != nil { t.Fatal(err) }; defer os.RemoveAll(d); assert.Equal(t, 1, F(d))',
        "d := t.TempDir(); assert.Equal(t, 1, F(d))",
    ),
    (
        GO,
        'r, err := http.NewRequest("GET", "/", nil); if err != nil { t.Fatal(err) }; assert.Equal(t, 1, F(r))',
        'r := httptest.NewRequest(http.MethodGet, "/", nil); assert.Equal(t, 1, F(r))',
    ),
    (
        GO,
        "_, err := F(); var e *E; if !errors.As(err, &e) { t.Fatal() }",
        "_, err := F(); var e *E; require.ErrorAs(t, err, &e)",
    ),
    (GO, "g := F(); if len(g) != 2 || g[0] != 1 || g[1] != 2 { t.Fatal() }", "assert.Equal(t, []int{1, 2}, F())"),
    (GO, "g := F(); if g.A != 1 || g.B != 2 { t.Fatal() }", "assert.Equal(t, T{A: 1, B: 2}, F())"),
    (
        GO,
        "c := New(); defer c.Close(); assert.True(t, c.Ok())",
        "c := New(); t.Cleanup(func() { c.Close() }); assert.True(t, c.Ok())",
    ),
    (RS, "assert!(f(1).is_err());", "assert_eq!(f(1), Err(E::A));"),
    (RS, "assert!(f(1).is_err());", "assert!(matches!(f(1), Err(E::A)));"),
    (RS, "match f(1) { Err(E::A) => {}, _ => panic!() }", "assert!(matches!(f(1), Err(E::A)));"),
    (RS, "assert_eq!(f(1).unwrap_err(), E::A);", "assert_eq!(f(1), Err(E::A));"),
    (RS, "assert!(matches!(f(1), Err(_)));", "assert!(matches!(f(1), Err(E::A)));"),
    (
        JAVA,
        'assertEquals(2, f().size()); assertEquals("a", f().get(0)); assertEquals("b", f().get(1));',
        'assertEquals(List.of("a", "b"), f());',
    ),
    (JAVA, 'assertEquals("a", f().get("k"));', 'assertThat(f()).containsEntry("k", "a");'),
    (JAVA, "assertFalse(f().isPresent());", "assertThat(f()).isEmpty();"),
    (JAVA, "assertThrows(A.class, () -> f());", "assertThatExceptionOfType(A.class).isThrownBy(() -> f());"),
    (
        JAVA,
        'List<String> l = new ArrayList<>(); l.add("a"); assertEquals(1, f(l));',
        'assertEquals(1, f(List.of("a")));',
    ),
    (PY, "quietly_sleep(1)\nassert f(1)", "quietly_sleep(2)\nassert f(1)"),
    (PY, "assert f('a=1&b=2')['a'] == 'x'", "r = f('a=1&b=2&c=y')\nassert r['a'] == 'x'\nassert r['c'] == 'y'"),
    (RS, "let mut r = get(); r.query(1); assert_eq!(r.url(), 2);", "assert_eq!(get().query(1).url(), 2);"),
    (RS, 'let n = f(); assert_eq!(format!("{:?}", n), "a");', 'let n = f(); assert_eq!(format!("{n:?}"), "a");'),
]


def scan_edit(scanner, path, before, after):
    old, new = ({path: one_test(path, body), "app.py": SOURCE.format(n)} for n, body in enumerate((before, after)))
    return scanner.report(old, new)


@pytest.mark.parametrize(("path", "before", "after"), WEAKER)
def test_a_weaker_body_blocks(scanner, path, before, after):
    assert scan_edit(scanner, path, before, after).blockers


@pytest.mark.parametrize(("path", "before", "after"), AS_STRONG)
def test_a_body_that_is_as_strong_passes(scanner, path, before, after):
    report = scan_edit(scanner, path, before, after)
    assert (report.findings, report.not_checked) == ([], [])


TYPED = "test('a', () => { expectTypeOf(f()).toEqualTypeOf<%s>(); });"
SCRIPT = '{"scripts": {"test": "%s"}}'
HANDLER = "class Things:\n    def on_get(self, req):\n        %s\n"
JUNIT = (
    "class ATest %s { private void testWith(int n) { assertEquals(1, f(n)); } %s public void testA() { testWith(2); } }"
)
GLOB, WORKS = {"package.json": SCRIPT % "node --test test/*.test.js"}, one_test(JS, "assert.ok(f());")
UI = {"tests/ui/a.rs": "fn main() {}\n"}
FOLDER = {"package.json": SCRIPT % "mocha test"}


@pytest.mark.parametrize(
    ("before", "after", "rules"),
    [
        ({"a.test.ts": TYPED % "{ a: string }"}, {"a.test.ts": TYPED % "any"}, {"expected-changed"}),
        ({"a.test.ts": TYPED % "{ a: 'x' }"}, {"a.test.ts": TYPED % '{a: "x";}'}, set()),
        ({"package.json": SCRIPT % "vitest --typecheck"}, {"package.json": SCRIPT % "vitest"}, {"harness-changed"}),
        (GLOB | {"test/a.test.js": WORKS}, GLOB | {"test/a.manual.js": WORKS}, {"test-deleted"}),
        (FOLDER | {"test/a.test.js": WORKS}, FOLDER | {"test/a.js": WORKS}, set()),
        (UI | {"tests/ui/a.stderr": "error: a"}, UI | {"tests/ui/a.stderr": "error: b"}, {"expected-changed"}),
        (UI | {"tests/ui/b.stderr": "error: a"}, UI | {"tests/ui/b.stderr": "error: b"}, set()),
        (UI | {"tests/ui/a.stderr": "error: a"}, {"README.md": ""}, set()),
        ({JAVA: JUNIT % ("extends TestCase", "")}, {JAVA: JUNIT % ("", "@Test")}, set()),
        ({PY: HANDLER % "if not req.token: raise Denied()"}, {PY: HANDLER % "pass"}, set()),
        ({PY: HANDLER % "assert req.token"}, {PY: HANDLER % "pass"}, {"assertion-removed"}),
    ],
)
def test_what_counts_as_a_check_depends_on_its_surroundings(scanner, before, after, rules):
    assert scanner.rules(before, after) == rules
