package expr

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func outcome(expression string) (described string, err error) {
	statements, err := syntax.Parse("SELECT " + expression + " FROM s")
	if err != nil {
		return "", err
	}
	defer syntax.Catch(&err)
	e := Compile(statements[0].Statement.(*syntax.Select).Items[0].Expr, func(e *syntax.Expr) (Expr, bool) {
		return Column(e.Position, 0, map[string]value.Type{"N": integer, "S": text}[e.Text]), e.Form == syntax.Reference
	})
	v, err := e.Eval(value.List{nil})
	if err != nil {
		return "", fmt.Errorf("fails: %w", err)
	}
	return fmt.Sprintf("%s %v", value.AppendJSON(nil, v, e.Type), e.Type), nil
}

func TestExpressions(t *testing.T) {
	content, err := os.ReadFile("testdata/expressions.txt")
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(content)), "\n")[1:] {
		expression, want, _ := strings.Cut(line, " => ")
		got, err := outcome(expression)
		if err != nil {
			got = err.Error()
		}
		assert.Equal(t, want, got, expression)
	}
	for _, name := range Scalars() {
		assert.Contains(t, string(content), name, "a function has no sample")
	}
}

// Whatever passes the check of types must not trip over a value's.
func TestNoExpressionPanics(t *testing.T) {
	leaves := []string{
		"n", "s", "NULL", "TRUE", "0", "-1", "2", "9223372036854775807", "9.9", "1e308", "(0e0/0)", "''", "'a'", "'$.a'", "'yyyy'", "'1970-01-02'",
		"ARRAY[]", "ARRAY[1, NULL]", "ARRAY['a']", "MAP('a' := 1.5)", "STRUCT(a := NULL)", "STRUCT(a := 1)", "FROM_UNIXTIME(0)",
	}
	forms := []string{"(%s + %s)", "(%s * %s)", "(%s / %s)", "(%s %% %s)", "(%s < %s)", "(%s = %s)", "(%s OR %s)", "(%s)[%s]", "(- %s - %s)",
		"(%s LIKE %s)", "ARRAY[%s, %s]", "CASE WHEN %s THEN %s END", "(%s)->a || %s"}
	types := []string{"INT", "DOUBLE", "DECIMAL(2, 1)", "STRING", "BOOLEAN", "TIMESTAMP", "ARRAY<STRING>", "MAP<STRING, INT>", "STRUCT<a DOUBLE>"}
	functions := Scalars()
	var draw func(t *rapid.T, depth int) string
	draw = func(t *rapid.T, depth int) string {
		pick := func(all []string) string { return all[rapid.Uint32().Draw(t, "choice")%uint32(len(all))] }
		switch shape := pick([]string{"leaf", "form", "cast", "call", "call"}); {
		case depth == 0 || shape == "leaf":
			return pick(leaves)
		case shape == "form":
			return fmt.Sprintf(pick(forms), draw(t, depth-1), draw(t, depth-1))
		case shape == "cast":
			return "CAST(" + draw(t, depth-1) + " AS " + pick(types) + ")"
		}
		args := make([]string, rapid.IntRange(1, 3).Draw(t, "count"))
		for i := range args {
			args[i] = draw(t, depth-1)
		}
		return pick(functions) + "(" + strings.Join(args, ", ") + ")"
	}
	valid := 0
	rapid.Check(t, func(t *rapid.T) {
		for depth := range 40 {
			expression := draw(t, 1+depth%2)
			require.NotPanics(t, func() {
				if _, err := outcome(expression); err == nil {
					valid++
				}
			}, expression)
		}
	})
	assert.Greater(t, valid, 400)
}

func TestTheDocsListEveryFunction(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/ksql.md")
	require.NoError(t, err)
	for _, name := range append(Scalars(), Aggregates()...) {
		assert.True(t, strings.Contains(string(page), "`"+name+"`"), name)
	}
}
