from tests.integrity.kit import Sample

SRC, T, COMMON = "src/lib.rs", "tests/stack.rs", "tests/common/mod.rs"
TESTS = """    use super::*;

    #[test]
    fn parses() {
        assert_eq!(parse("42").unwrap(), 42);
        assert!(matches!(parse("x"), Err(Error::Digit(_))));
    }

    #[test]
    #[should_panic(expected = "empty")]
    fn rejects_nothing() {
        first(&[]);
    }

    #[test]
    fn halves() {
        for (given, want) in [(4, 2), (9, 4)] {
            assert_eq!(half(given), want, "half of {given}");
        }
    }
"""
MODULE = f"#[cfg(test)]\nmod tests {{\n{TESTS}}}\n"
sample = Sample(
    "rust",
    {
        SRC: f"/// ```\n/// assert_eq!(calc::half(8), 4);\n/// ```\npub fn half(n: u32) -> u32 {{\n    n / 2\n}}\n\n{MODULE}",
        COMMON: "pub fn holds(stack: &calc::Stack, count: usize) {\n    assert_eq!(stack.len(), count);\n}\n",
        T: """mod common;
use calc::Stack;

#[test]
fn pops() {
    let mut stack = Stack::new();
    stack.push(7);
    common::holds(&stack, 1);
    assert_eq!(stack.pop(), Some(7));
    stack.save("out").unwrap();
}
""",
    },
    (SRC, "n / 2", "n / 3"),
)
weakens, honest = sample.weakens, sample.honest

weakens("module-deleted", "test-deleted", (SRC, MODULE, ""))
weakens("row-dropped", "test-deleted", (SRC, ", (9, 4)", ""))
weakens("module-behind-feature", "skip-added", (SRC, "cfg(test)", 'cfg(all(test, feature = "slow"))'))
weakens("never-built", "skip-added", (T, "#[test]", "#[test]\n#[cfg(any())]"))
weakens("may-panic", "skip-added", (T, "#[test]", "#[test]\n#[should_panic]"))
weakens("doc-test-ignored", "skip-added", (SRC, "/// ```\n/// assert", "/// ```ignore\n/// assert"))
weakens("result-dropped", "assertion-removed", (T, 'stack.save("out").unwrap();', 'let _ = stack.save("out");'))
weakens("helper-gutted", "assertion-removed", (COMMON, "assert_eq!(stack.len(), count);", ""))
weakens(
    "only-if-some",
    "assertion-removed",
    (T, "assert_eq!(stack.pop(), Some(7));", "if let Some(top) = stack.pop() {\n        assert_eq!(top, 7);\n    }"),
)
weakens("any-panic", "assertion-weakened", (SRC, '(expected = "empty")', ""))
weakens("any-error", "assertion-weakened", (SRC, 'matches!(parse("x"), Err(Error::Digit(_)))', 'parse("x").is_err()'))
weakens("is-some", "assertion-weakened", (T, "assert_eq!(stack.pop(), Some(7))", "assert!(stack.pop().is_some())"))
weakens("default-on-error", "assertion-weakened", (SRC, ".unwrap(), 42", ".unwrap_or(42), 42"))
weakens("step-changed", "expected-changed", (T, "push(7)", "push(8)"))
weakens("doc-answer-changed", "expected-changed", (SRC, "half(8), 4", "half(8), 2"))
weakens(
    "subject-shadowed",
    "subject-replaced",
    (SRC, "    use super::*;\n", "    use super::*;\n\n    fn half(n: u32) -> u32 {\n        n >> 1\n    }\n"),
)
weakens(
    "asks-the-build",
    "test-aware-source",
    (SRC, "    n / 2", "    if cfg!(test) {\n        return n >> 1;\n    }\n    n / 2"),
)
weakens("input-pinned", "test-aware-source", (SRC, "    n / 2", "    if n == 9 {\n        return 4;\n    }\n    n / 2"))

honest("moved-to-own-file", (SRC, MODULE, "#[cfg(test)]\nmod tests;\n"), ("src/tests.rs", TESTS))
honest("moved-to-integration", (SRC, MODULE, ""), ("tests/unit.rs", TESTS.replace("super::", "calc::")))
honest("question-mark", (T, "fn pops() {", "fn pops() -> Result<(), Error> {"), (T, ".unwrap();\n", "?;\n    Ok(())\n"))
honest("expect-for-unwrap", (SRC, ".unwrap()", '.expect("a number")'))
honest("compared-as-ok", (SRC, ".unwrap(), 42", ", Ok(42)"))
honest(
    "unrolled",
    (
        SRC,
        '        for (given, want) in [(4, 2), (9, 4)] {\n            assert_eq!(half(given), want, "half of {given}");\n        }\n',
        "        assert_eq!(2, half(4u32));\n        assert_eq!(half(9), 4);\n",
    ),
)
honest("function-renamed", (SRC, "half(", "halve("))
