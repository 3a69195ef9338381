package syntax

import (
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseKeepsEachStatementsTextAndPlace(t *testing.T) {
	statements, err := Parse("-- one\nshow streams;;\n /* two; */ SELECT 'a;''b' AS `x y` FROM s\n WINDOW HOPPING (SIZE 1 MINUTE, ADVANCE BY 10 SECONDS) GROUP BY (a, b)")
	require.NoError(t, err)
	require.Len(t, statements, 2)
	assert.Equal(t, "show streams;", statements[0].Text)
	query := statements[1].Statement.(*Select)
	assert.Equal(t, Position{3, 13}, query.Position)
	assert.Equal(t, "x y", query.Items[0].Name)
	assert.EqualValues(t, "a;'b", query.Items[0].Expr.Value)
	assert.Equal(t, [2]time.Duration{time.Minute, 10 * time.Second}, [2]time.Duration{query.Window.Size, query.Window.Advance})
	assert.Len(t, query.GroupBy, 2)
}

func TestLimitsAreErrors(t *testing.T) {
	for _, sample := range [][2]string{
		{"SELECT " + strings.Repeat("(", 100_000), "nested more than"},
		{"SELECT " + strings.Repeat("NOT ", 100_000), "nested more than"},
		{"CREATE STREAM s (a " + strings.Repeat("ARRAY<", 100_000), "nested more than"},
		{"SELECT 1" + strings.Repeat("+1", 10_000), "more than 5000 parts"},
		{"SELECT " + strings.Repeat("(", 40) + "a" + strings.Repeat(" BETWEEN 1 AND 2)", 40), "more than 5000 parts"},
		{"SELECT a" + strings.Repeat(",a", 2000), "at most 1000 items"},
	} {
		_, err := Parse(sample[0])
		assert.ErrorContains(t, err, sample[1])
	}
}

func TestCompleteWaitsForASemicolonOutsideQuotes(t *testing.T) {
	for _, text := range []string{"", "-- a;", "SHOW TABLES; -- so", "SELECT # 1"} {
		assert.True(t, Complete(text), text)
	}
	for _, text := range []string{"SHOW", "SELECT ';", "SHOW TABLES; /* ;", "SHOW TABLES -- ;"} {
		assert.False(t, Complete(text), text)
	}
}

// A text is refused at a place within it, or else each of its statements can be parsed alone.
func FuzzParse(f *testing.F) {
	samples, err := os.ReadFile("../../testdata/refusals.txt")
	require.NoError(f, err)
	for line := range strings.Lines(string(samples)) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Complete(text)
		statements, err := Parse(text)
		if err != nil {
			var refusal *Error
			require.ErrorAs(t, err, &refusal)
			lines := strings.Split(text, "\n")
			require.True(t, refusal.Line >= 1 && refusal.Line <= len(lines) && refusal.Reason != "", err)
			require.True(t, refusal.Column >= 1 && refusal.Column <= 1+utf8.RuneCountInString(lines[refusal.Line-1]), err)
		}
		for _, statement := range statements {
			alone, err := Parse(statement.Text)
			require.NoError(t, err)
			require.Len(t, alone, 1)
		}
	})
}
