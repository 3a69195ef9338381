package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMurmur2AgreesWithJava(t *testing.T) {
	for key, want := range map[string]int32{
		"21":                         -973932308,
		"abc":                        479470107,
		"foobar":                     -790332482,
		"a-little-bit-long-string":   -985981536,
		"a-little-bit-longer-string": -1486304829,
	} {
		assert.Equal(t, want, murmur2([]byte(key)), key)
	}
}
