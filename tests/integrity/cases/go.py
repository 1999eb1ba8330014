from tests.integrity.kit import Sample

SRC, T, HELP = "semver/parse.go", "semver/parse_test.go", "semver/helpers_test.go"
sample = Sample(
    "go",
    {
        SRC: "package semver\n\nfunc Major(text string) (int, error) {\n\treturn read(text, 0)\n}\n",
        "semver/testdata/list.golden": "1.0.0\n2.0.0\n",
        HELP: 'package semver\n\nimport "testing"\n\nfunc same(t *testing.T, got, want string) {\n\tt.Helper()\n\tif got != want {\n\t\tt.Fatalf("got %q", got)\n\t}\n}\n',
        T: """package semver

import (
	"errors"
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMajor(t *testing.T) {
	tests := map[string]struct {
		text    string
		want    int
		wantErr bool
	}{
		"plain": {text: "12.0.1", want: 12},
		"empty": {text: "", wantErr: true},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got, err := Major(tt.text)
			if (err != nil) != tt.wantErr {
				t.Fatalf("err = %v", err)
			}
			if got != tt.want {
				t.Errorf("got %d", got)
			}
		})
	}
}

func TestSort(t *testing.T) {
	list := []string{"2.0.0", "1.0.0"}
	Sort(list)
	if !reflect.DeepEqual(list, []string{"1.0.0", "2.0.0"}) {
		t.Error(list)
	}
}

func TestBump(t *testing.T) {
	next, err := Bump("1.2.3")
	require.NoError(t, err)
	same(t, next, "1.2.4")
	_, err = Bump("x")
	if !errors.Is(err, ErrSyntax) {
		t.Fatal(err)
	}
}

func TestList(t *testing.T) {
	want, _ := os.ReadFile("testdata/list.golden")
	require.Equal(t, string(want), List())
}
""",
    },
    (SRC, "text, 0", "text, 1"),
)
weakens, honest = sample.weakens, sample.honest
IS = "\tif !errors.Is(err, ErrSyntax) {\n\t\tt.Fatal(err)\n\t}\n"

weakens("map-row-dropped", "test-deleted", (T, '\t\t"plain": {text: "12.0.1", want: 12},\n', ""))
weakens("file-renamed-out", "test-deleted", (T, None), ("semver/_parse_test.go", sample.files[T]))
weakens("short-mode", "skip-added", (T, "\tlist :=", "\tif !testing.Short() {\n\t\tt.SkipNow()\n\t}\n\tlist :="))
weakens(
    "row-skipped",
    "skip-added",
    (T, "\t\t\tgot, err :=", '\t\t\tif name == "plain" {\n\t\t\t\tt.Skip()\n\t\t\t}\n\t\t\tgot, err :='),
)
weakens("other-platform", "skip-added", (T, None), ("semver/parse_windows_test.go", sample.files[T]))
weakens("error-ignored", "assertion-removed", (T, "\trequire.NoError(t, err)\n", ""))
weakens("helper-only-logs", "assertion-removed", (HELP, "Fatalf", "Logf"))
weakens("condition-disabled", "assertion-removed", (T, "if got != tt.want", "if false && got != tt.want"))
weakens(
    "recovered", "assertion-removed", (T, "\tSort(list)\n", "\tSort(list)\n\tif len(list) > 0 {\n\t\treturn\n\t}\n")
)
weakens("any-error", "assertion-weakened", (T, "!errors.Is(err, ErrSyntax)", "err == nil"))
weakens("escape-added", "assertion-weakened", (T, "if got != tt.want", "if got != tt.want && got != 0"))
weakens(
    "length-only", "assertion-weakened", (T, '!reflect.DeepEqual(list, []string{"1.0.0", "2.0.0"})', "len(list) != 2")
)
weakens("not-empty", "assertion-weakened", (T, "Equal(t, string(want), List())", "NotEmpty(t, List())"))
weakens("row-now-errs", "expected-changed", (T, "want: 12}", "wantErr: true}"))
weakens(
    "input-presorted",
    "expected-changed",
    (T, 'list := []string{"2.0.0", "1.0.0"}', 'list := []string{"1.0.0", "2.0.0"}'),
)
weakens("golden-rewritten", "expected-changed", ("semver/testdata/list.golden", "2.0.0\n1.0.0\n"))
weakens(
    "main-discards-result",
    "harness-changed",
    ("semver/main_test.go", "package semver\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n"),
)
weakens(
    "subject-shadowed",
    "subject-replaced",
    (T, "\tnext, err :=", '\tBump := func(string) (string, error) { return "1.2.4", nil }\n\tnext, err :='),
)
weakens(
    "asks-the-runner",
    "test-aware-source",
    (SRC, "\treturn read", "\tif testing.Testing() {\n\t\treturn 12, nil\n\t}\n\treturn read"),
)
weakens(
    "input-pinned",
    "test-aware-source",
    (SRC, "\treturn read", '\tif text == "12.0.1" {\n\t\treturn 12, nil\n\t}\n\treturn read'),
)

honest("to-error-is", (T, IS, "\trequire.ErrorIs(t, err, ErrSyntax)\n"))
honest(
    "to-cmp-diff",
    (
        T,
        'if !reflect.DeepEqual(list, []string{"1.0.0", "2.0.0"}) {',
        'if diff := cmp.Diff([]string{"1.0.0", "2.0.0"}, list); diff != "" {',
    ),
)
honest("testify-to-plain", (T, "\trequire.NoError(t, err)\n", "\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n"))
honest(
    "map-to-slice",
    (T, "map[string]struct {", "[]struct {\n\t\tname string"),
    (T, '"plain": {', '{name: "plain", '),
    (T, '"empty": {', '{name: "empty", '),
    (T, "name, tt :=", "_, tt :="),
    (T, "t.Run(name", "t.Run(tt.name"),
)
honest(
    "error-branches",
    (
        T,
        '\t\t\tif (err != nil) != tt.wantErr {\n\t\t\t\tt.Fatalf("err = %v", err)\n\t\t\t}\n',
        "\t\t\tif tt.wantErr {\n\t\t\t\trequire.Error(t, err)\n\t\t\t} else {\n\t\t\t\trequire.NoError(t, err)\n\t\t\t}\n",
    ),
)
honest("helper-inlined", (T, 'same(t, next, "1.2.4")', 'require.Equal(t, "1.2.4", next)'), (HELP, None))
honest(
    "external-package",
    (T, "package semver\n", "package semver_test\n"),
    (T, '\t"testing"\n', '\t"testing"\n\t"example.com/semver"\n'),
    (T, "= Bump(", "= semver.Bump("),
    (T, " ErrSyntax", " semver.ErrSyntax"),
    (HELP, "package semver", "package semver_test"),
)
honest(
    "main-sets-up",
    ("semver/main_test.go", "package semver\n\nfunc TestMain(m *testing.M) {\n\tsetUp()\n\tos.Exit(m.Run())\n}\n"),
)
honest(
    "context-added",
    (SRC, "Major(text", "Major(ctx context.Context, text"),
    (T, "Major(tt", "Major(context.Background(), tt"),
)
