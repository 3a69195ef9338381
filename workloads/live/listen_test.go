package live

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/netsim"
)

func TestAdvertisedAddresses(t *testing.T) {
	for text, want := range map[string]netsim.Address{
		"":            {Host: loopback},
		"kafka":       {Host: "kafka"},
		"::1":         {Host: "::1"},
		"kafka:19092": {Host: "kafka", Port: 19092},
	} {
		got, err := publicAddress(text, loopback, 3)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for text, complaint := range map[string]string{
		"0.0.0.0": "no client", "two words": "no client", "kafka:65534": "go past", "PLAINTEXT://kafka:9092": "not HOST:PORT",
	} {
		_, err := publicAddress(text, loopback, 3)
		assert.ErrorContains(t, err, complaint)
	}
}

func TestTheFaultAPIStaysOnLoopback(t *testing.T) {
	for text, allowed := range map[string]bool{
		":1": true, "localhost:1": true, "[::1]:1": true, "http://127.0.0.1:1/": true, "0.0.0.0:1": false, "[::]:1": false, "host.example:1": false,
	} {
		_, err := controlAddress(text)
		assert.Equal(t, allowed, err == nil, text)
	}
}
