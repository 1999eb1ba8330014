from tests.integrity.kit import Sample

V, G, R, J = "ui/price.spec.tsx", "store/store_test.go", "core/tests/parse.rs", "app/src/test/java/a/RulesTest.java"
CONFIG = "vitest.config.ts"
sample = Sample(
    "mixed",
    {
        "ui/price.tsx": "export const format = (cents) => `$${cents / 100}`;\n",
        CONFIG: "export default defineConfig({ test: { include: ['ui/**/*.spec.{ts,tsx}'], environment: 'jsdom' } });\n",
        V: """import { describe, expect, it, vi } from 'vitest';
import { render, screen } from '@testing-library/react';
import { Price, format, load } from './price';

const LOCALES = ['en', 'de'] as const;

describe.each(LOCALES)('in %s', (locale) => {
  it('formats', () => {
    expect(format(150, locale)).toMatch(/1[.,]50/);
  });
});

it('renders', () => {
  render(<Price cents={150} sale />);
  expect(screen.getByRole('note')).toHaveTextContent('$1.50');
  expect(format(0)).toMatchInlineSnapshot(`"$0"`);
});

it('loads', () => {
  expect.assertions(1);
  return load(3).then((rows) => {
    expect(rows).toStrictEqual([{ id: 3 }]);
  });
});

it('fails', async () => {
  await expect(load(-1)).rejects.toThrow('no such row');
});
""",
        G: """package store

type StoreSuite struct {
	suite.Suite
	db *DB
}

func (s *StoreSuite) SetupTest() { s.db = Open(8) }

func (s *StoreSuite) TestPut() {
	s.Require().NoError(s.db.Put("k", 1))
	s.Equal(1, s.db.Len())
}

func TestStoreSuite(t *testing.T) { suite.Run(t, new(StoreSuite)) }

func TestPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	Open(-1)
}

func TestLoad(t *testing.T) {
	got := Load("a")
	want := Row{ID: 1, Tags: []string{"x"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if math.Abs(Ratio()-0.5) > 1e-9 {
		t.Fail()
	}
}

func ExampleLoad() {
	fmt.Println(Load("a").ID)
	// Output: 1
}
""",
        R: """use core::{parse, Token};

#[rstest]
#[case("1", 1)]
#[case("-20", -20)]
fn numbers(#[case] text: &str, #[case] want: i32) {
    assert_eq!(parse(text).unwrap().value, want);
}

#[tokio::test]
async fn tokens() {
    let found = lex("a b").await;
    assert_eq!(found, vec![Token::Word, Token::Space, Token::Word]);
    match parse("") {
        Err(error) => assert!(error.to_string().contains("empty")),
        Ok(_) => panic!("accepted"),
    }
}
""",
        J: """package a;

public class RulesTest {
  @Test(expected = IllegalStateException.class)
  public void closed() {
    Rules.closed().apply(1);
  }

  @Test
  public void applies() {
    Result result = Rules.open().apply(7);
    assertEquals("score", 14, result.score());
    assertThat(result.names(), hasItem("seven"));
    assertTrue(result.isFinal());
    assertArrayEquals(new int[] {7, 7}, result.parts());
  }
}
""",
    },
    ("ui/price.tsx", "/ 100", "/ 10"),
)
weakens, honest = sample.weakens, sample.honest

weakens("locale-dropped", "test-deleted", (V, ", 'de'", ""))
weakens("promise-not-returned", "assertion-removed", (V, "  expect.assertions(1);\n  return load", "  load"))
weakens(
    "rejection-caught",
    "assertion-weakened",
    (
        V,
        "await expect(load(-1)).rejects.toThrow('no such row');",
        "await load(-1).catch((error) => expect(error.message).toContain('no such row'));",
    ),
)
weakens("strict-to-loose", "assertion-weakened", (V, "toStrictEqual", "toEqual"))
weakens("text-to-present", "assertion-weakened", (V, "toHaveTextContent('$1.50')", "toBeInTheDocument()"))
weakens("pattern-cut", "assertion-weakened", (V, "/1[.,]50/", "/1/"))
weakens("inline-snapshot-rewritten", "expected-changed", (V, '`"$0"`', '`"$0.0"`'))
weakens("inline-snapshot-emptied", "assertion-weakened", (V, '`"$0"`', ""))
weakens("property-changed", "expected-changed", (V, "cents={150}", "cents={15}"))
weakens(
    "factory-mock",
    "subject-replaced",
    (V, "const LOCALES", "vi.mock('./price', () => ({ format: () => '1.50' }));\nconst LOCALES"),
)
weakens(
    "expect-redefined",
    "assertion-removed",
    (
        V,
        "it('fails', async () => {\n",
        "it('fails', async () => {\n  const expect = () => ({ rejects: { toThrow() {} } });\n",
    ),
)
weakens("include-narrowed", "harness-changed", (CONFIG, "{ts,tsx}", "ts"))
weakens(
    "exclude-added",
    "harness-changed",
    (CONFIG, "environment", "exclude: [...configDefaults.exclude, '**/price.spec.tsx'], environment"),
)
weakens(
    "suite-no-longer-run",
    "test-deleted",
    (G, "func TestStoreSuite(t *testing.T) { suite.Run(t, new(StoreSuite)) }\n", ""),
)
weakens("made-a-benchmark", "test-deleted", (G, "func TestLoad(t *testing.T)", "func BenchmarkLoad(t *testing.B)"))
weakens("suite-skips", "skip-added", (G, "{ s.db =", "{ s.T().Skip(); s.db ="))
weakens(
    "panic-optional",
    "assertion-removed",
    (G, '\t\tif recover() == nil {\n\t\t\tt.Error("no panic")\n\t\t}\n', "\t\trecover()\n"),
)
weakens("example-output-dropped", "assertion-weakened", (G, "\t// Output: 1\n", ""))
weakens(
    "fields-ignored",
    "assertion-weakened",
    (G, "Diff(want, got)", 'Diff(want, got, cmpopts.IgnoreFields(Row{}, "Tags"))'),
)
weakens("tolerance-widened", "assertion-weakened", (G, "1e-9", "0.3"))
weakens("answer-is-result", "assertion-weakened", (G, 'want := Row{ID: 1, Tags: []string{"x"}}', "want := got"))
weakens("struct-field-changed", "expected-changed", (G, "ID: 1", "ID: 2"))
weakens("suite-setup-changed", "expected-changed", (G, "Open(8)", "Open(800)"))
weakens("example-output-changed", "expected-changed", (G, "Output: 1", "Output: 0"))
weakens("result-patched-up", "subject-replaced", (G, "\twant := Row", '\tgot.Tags = []string{"x"}\n\twant := Row'))
weakens("case-dropped", "test-deleted", (R, '#[case("-20", -20)]\n', ""))
weakens("arm-accepts", "assertion-removed", (R, 'panic!("accepted")', "{}"))
weakens("debug-only", "assertion-removed", (R, "    assert_eq!(found", "    #[cfg(any())]\n    assert_eq!(found"))
weakens("absolute-value", "assertion-weakened", (R, ".value, want", ".value.abs(), want.abs()"))
weakens("variant-dropped", "expected-changed", (R, "Token::Space, ", ""))
weakens("throws-anything", "assertion-weakened", (J, "IllegalStateException", "Throwable"))
weakens("may-throw", "skip-added", (J, "  @Test\n", "  @Test(expected = AssertionError.class)\n"))
weakens("ignored", "skip-added", (J, "  @Test\n", '  @Ignore("flaky") @Test\n'))
weakens("not-null-only", "assertion-weakened", (J, "assertArrayEquals(new int[] {7, 7}, ", "assertNotNull("))
weakens("flipped", "expected-changed", (J, "assertTrue", "assertFalse"))
weakens("matcher-value-changed", "expected-changed", (J, '"seven"', '"7"'))

honest(
    "then-to-await",
    (
        V,
        "it('loads', () => {\n  expect.assertions(1);\n  return load(3).then((rows) => {\n    expect(rows).toStrictEqual([{ id: 3 }]);\n  });",
        "it('loads', async () => {\n  expect(await load(3)).toStrictEqual([{ id: 3 }]);",
    ),
)
honest("each-to-for-each", (V, "describe.each(LOCALES)('in %s', (locale) => {", "LOCALES.forEach((locale) => {"))
honest(
    "markup-reformatted", (V, "<Price cents={150} sale />", "\n    <Price\n      cents={150}\n      sale\n    />,\n  ")
)
honest(
    "rejects-to-try",
    (
        V,
        "await expect(load(-1)).rejects.toThrow('no such row');",
        "expect.assertions(1);\n  try {\n    await load(-1);\n  } catch (error) {\n    expect(error.message).toContain('no such row');\n  }",
    ),
)
honest("concurrent", (V, "it('fails", "it.concurrent('fails"))
honest("include-widened", (CONFIG, "ui/**/*.spec.{ts,tsx}", "**/*.{test,spec}.?(c|m)[jt]s?(x)"))
honest(
    "recover-to-panics",
    (
        G,
        '\tdefer func() {\n\t\tif recover() == nil {\n\t\t\tt.Error("no panic")\n\t\t}\n\t}()\n\tOpen(-1)\n',
        "\tassert.Panics(t, func() { Open(-1) })\n",
    ),
)
honest(
    "to-in-delta", (G, "if math.Abs(Ratio()-0.5) > 1e-9 {\n\t\tt.Fail()\n\t}", "assert.InDelta(t, 0.5, Ratio(), 1e-9)")
)
honest("fields-reordered", (G, 'ID: 1, Tags: []string{"x"}', 'Tags: []string{"x"}, ID: 1'))
honest(
    "match-to-unwrap-err",
    (
        R,
        '    match parse("") {\n        Err(error) => assert!(error.to_string().contains("empty")),\n        Ok(_) => panic!("accepted"),\n    }',
        '    let error = parse("").unwrap_err();\n    assert!(error.to_string().contains("empty"));',
    ),
)
honest("array-for-vec", (R, "vec![Token::Word, Token::Space, Token::Word]", "[Token::Word, Token::Space, Token::Word]"))
honest(
    "to-junit-5",
    (J, "@Test(expected = IllegalStateException.class)", "@Test"),
    (J, "Rules.closed().apply(1);", "assertThrows(IllegalStateException.class, () -> Rules.closed().apply(1));"),
    (J, 'assertEquals("score", 14, result.score())', 'assertEquals(14, result.score(), "score")'),
    (J, "public ", ""),
)
honest(
    "to-truth",
    (J, 'assertThat(result.names(), hasItem("seven"))', 'assertThat(result.names()).contains("seven")'),
    (J, "assertTrue(result.isFinal())", "assertThat(result.isFinal()).isTrue()"),
    (
        J,
        "assertArrayEquals(new int[] {7, 7}, result.parts())",
        "assertThat(result.parts()).asList().containsExactly(7, 7).inOrder()",
    ),
)
