package properties

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJAASOptions(t *testing.T) {
	for line, want := range map[string]map[string]string{
		`a.b.Module required;`:                                  {},
		`a.Module REQUIRED username="al" password='p; x="y"' ;`: {"username": "al", "password": `p; x="y"`},
		`M optional user_al = secret /* old */ "user_b@c"="";`:  {"user_al": "secret", "user_b@c": ""},
		`M required password="a\"b\\c//d";`:                     {"password": `a"b\c//d`},
	} {
		got, err := ParseJAAS(line)
		assert.NoError(t, err, line)
		assert.Equal(t, want, got, line)
	}
}

func TestBadJAASIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, line := range []string{
		``, `M password="hunter2";`, `M required password="hunter2"`, `M required password="hunter2;`,
		`M required hunter2;`, `M required password="hunter2"; N required;`,
	} {
		_, err := ParseJAAS(line)
		if assert.Error(t, err, line) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
