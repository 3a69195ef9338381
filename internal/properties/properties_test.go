package properties

import (
	"strings"
	"testing"
	"unicode/utf8"

	reference "github.com/magiconair/properties"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const sample = `# a comment does not continue \
a=1
  ! nor does this one
b : two words
c   3
d==4
list = x, \
       # y, \
       z
path=C:\\kafka\\
key\ with\=signs=\u00fc\ud83d\ude00\t\q
lonely
a=${HOME} # kept
last=end\`

func TestParseFollowsJava(t *testing.T) {
	parsed, err := Parse(sample)
	require.NoError(t, err)
	require.Equal(t, []Property{
		{"a", "1", 2},
		{"b", "two words", 4},
		{"c", "3", 5},
		{"d", "=4", 6},
		{"list", "x, # y, z", 7},
		{"path", `C:\kafka\`, 10},
		{"key with=signs", "ü😀\tq", 11},
		{"lonely", "", 12},
		{"a", "${HOME} # kept", 13},
		{"last", "end", 14},
	}, parsed)
}

func TestBadEscapeNamesItsLineAndQuotesNothing(t *testing.T) {
	for _, line := range []string{`password=hunter2\u12`, `dir=C:\users\hunter2`, `hunter2\u+123=x`} {
		_, err := Parse("a=1\n" + line)
		require.Equal(t, &SyntaxError{Line: 2}, err)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestParseAgreesWithAnotherParser(t *testing.T) {
	line := rapid.StringMatching(`[ \t]?([#!][a-c =]{0,4}|([a-cü.]|\\[ =:]){1,4}( |=|:| = |\t: )([a-c]([a-c #=:]|\\\\|\\n|\\u00e9|\\\n {0,2}a){0,6})?)?`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(line, 0, 6).Draw(t, "lines"), "\n")
		want, err := (&reference.Loader{Encoding: reference.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
		require.NoError(t, err)
		parsed, err := Parse(text)
		require.NoError(t, err)
		got := map[string]string{}
		for _, p := range parsed {
			got[p.Key] = p.Value
		}
		require.Equal(t, want.Map(), got)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("\\\n\\u")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			require.Contains(t, text, "u")
			return
		}
		previous := 0
		for _, p := range parsed {
			require.Greater(t, p.Line, previous)
			require.LessOrEqual(t, p.Line, strings.Count(text, "\n")+1)
			require.True(t, !utf8.ValidString(text) || utf8.ValidString(p.Key+p.Value))
			previous = p.Line
		}
	})
}
