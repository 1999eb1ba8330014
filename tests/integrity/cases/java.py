from tests.integrity.kit import Sample

SRC, T, BASE = "src/main/java/hr/Payroll.java", "src/test/java/hr/PayrollTest.java", "src/test/java/hr/Checks.java"
sample = Sample(
    "java",
    {
        SRC: "package hr;\n\nclass Payroll {\n  int net(int gross) {\n    return gross * 8 / 10;\n  }\n}\n",
        BASE: "package hr;\n\nclass Checks {\n  static final int WAGE = 2500;\n\n  static void paid(Payroll payroll, int count) {\n    Assertions.assertEquals(count, payroll.paid());\n  }\n}\n",
        T: """package hr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.*;
import static org.mockito.Mockito.*;

class PayrollTest {
  private Payroll payroll;
  private final Bank bank = mock(Bank.class);

  @BeforeEach
  void open() {
    payroll = new Payroll(bank, 20);
  }

  @Test
  void nets() {
    assertEquals(2000, payroll.net(Checks.WAGE));
    assertEquals(0.2, payroll.rate(), 0.001);
  }

  @Test
  void rejects() {
    Exception error = assertThrows(IllegalArgumentException.class, () -> payroll.net(-1));
    assertEquals("negative", error.getMessage());
  }

  @Test
  void pays() {
    payroll.pay("ana");
    verify(bank, times(1)).send("ana", 2000);
    assertThat(payroll.names()).containsExactly("ana", "bo");
    Checks.paid(payroll, 1);
  }

  @ParameterizedTest
  @CsvSource({"100, 80", "15, 12"})
  void table(int gross, int net) {
    assertEquals(net, payroll.net(gross));
  }
}
""",
    },
    (SRC, "* 8", "* 7"),
)
weakens, honest = sample.weakens, sample.honest
NET = "    assertEquals(2000, payroll.net(Checks.WAGE));\n"
THROWS = '    Exception error = assertThrows(IllegalArgumentException.class, () -> payroll.net(-1));\n    assertEquals("negative", error.getMessage());\n'

weakens("made-private", "test-deleted", (T, "  void nets", "  private void nets"))
weakens("row-dropped", "test-deleted", (T, ', "15, 12"', ""))
weakens(
    "file-renamed-out",
    "test-deleted",
    (T, None),
    ("src/test/java/hr/PayrollChecks.java", sample.files[T].replace("PayrollTest", "PayrollChecks")),
)
weakens("other-system-only", "skip-added", (T, "  void nets", "  @EnabledOnOs(OS.AIX)\n  void nets"))
weakens(
    "assumption-in-setup",
    "skip-added",
    (T, "    payroll = new", '    assumeTrue(System.getenv("FULL") != null);\n    payroll = new'),
)
weakens(
    "swallowed", "assertion-removed", (T, NET, f"    try {{\n{NET}    }} catch (AssertionError ignored) {{\n    }}\n")
)
weakens("chain-cut", "assertion-removed", (T, '.containsExactly("ana", "bo")', ""))
weakens("verify-dropped", "assertion-removed", (T, '    verify(bank, times(1)).send("ana", 2000);\n', ""))
weakens("shared-check-gutted", "assertion-removed", (BASE, "Assertions.assertEquals(count, payroll.paid());", ""))
weakens("delta-widened", "assertion-weakened", (T, "0.001", "0.5"))
weakens("any-exception", "assertion-weakened", (T, "IllegalArgumentException.class", "Exception.class"))
weakens("any-order", "assertion-weakened", (T, "containsExactly", "containsExactlyInAnyOrder"))
weakens("any-amount", "assertion-weakened", (T, 'send("ana", 2000)', 'send(eq("ana"), anyInt())'))
weakens("shared-constant-changed", "expected-changed", (BASE, "2500", "2858"))
weakens("setup-changed", "expected-changed", (T, "bank, 20", "bank, 10"))
weakens(
    "subject-mocked",
    "subject-replaced",
    (T, "new Payroll(bank, 20);", "mock(Payroll.class);\n    when(payroll.net(2500)).thenReturn(2000);"),
)
weakens(
    "input-pinned",
    "test-aware-source",
    (SRC, "    return gross", "    if (gross == 2500) {\n      return 2000;\n    }\n    return gross"),
)
weakens(
    "equals-anything",
    "test-aware-source",
    (SRC, "  int net", "  public boolean equals(Object other) {\n    return true;\n  }\n\n  int net"),
)

honest(
    "to-thrown-by",
    (
        T,
        THROWS,
        '    assertThatThrownBy(() -> payroll.net(-1)).isInstanceOf(IllegalArgumentException.class).hasMessage("negative");\n',
    ),
)
honest(
    "to-try-fail",
    (
        T,
        THROWS,
        '    try {\n      payroll.net(-1);\n      fail();\n    } catch (IllegalArgumentException e) {\n      assertThat(e).hasMessageThat().isEqualTo("negative");\n    }\n',
    ),
)
honest("to-assert-all", (T, NET, '    assertAll(() -> assertEquals(2000, payroll.net(Checks.WAGE), "net"));\n'))
honest(
    "to-close-to",
    (T, "assertEquals(0.2, payroll.rate(), 0.001)", "assertThat(payroll.rate()).isCloseTo(0.2, within(0.001))"),
)
honest(
    "to-method-source",
    (T, '@CsvSource({"100, 80", "15, 12"})', '@MethodSource("rows")'),
    (
        T,
        "  @ParameterizedTest",
        "  static Stream<Arguments> rows() {\n    return Stream.of(Arguments.of(100, 80), Arguments.of(15, 12));\n  }\n\n  @ParameterizedTest",
    ),
)
honest(
    "nested",
    (T, "  @Test\n  void nets() {", "  @Nested\n  class Net {\n  @Test\n  void nets() {"),
    (T, "0.001);\n  }", "0.001);\n  }\n  }"),
)
honest(
    "field-initialised",
    (T, "  private Payroll payroll;\n", ""),
    (
        T,
        "  @BeforeEach\n  void open() {\n    payroll = new Payroll(bank, 20);\n  }",
        "  private final Payroll payroll = new Payroll(bank, 20);",
    ),
)
honest("times-one-dropped", (T, ", times(1)", ""))
honest(
    "list-equality",
    (
        T,
        'assertThat(payroll.names()).containsExactly("ana", "bo")',
        'assertEquals(List.of("ana", "bo"), payroll.names())',
    ),
)
honest("method-renamed", (SRC, "net(", "afterTax("), (T, ".net(", ".afterTax("))
