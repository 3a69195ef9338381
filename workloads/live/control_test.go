package live_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func TestTheFaultAPIRefusesWhatAWebPageCanSend(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	address, err := c.Control(":0")
	require.NoError(t, err)
	const crash = `{"kind": "crash", "target": "node-1"}`
	for _, sample := range []struct {
		method, header, value, body string
		status                      int
	}{
		{"POST", "Origin", "https://page.example", crash, http.StatusForbidden},
		{"POST", "Origin", "http://" + address, crash, http.StatusForbidden},
		{"POST", "Origin", "null", crash, http.StatusForbidden},
		{"POST", "Sec-Fetch-Site", "same-origin", crash, http.StatusForbidden},
		{"POST", "Host", "rebound.example:80", crash, http.StatusForbidden},
		{"POST", "Host", "127.0.0.1.rebound.example", crash, http.StatusForbidden},
		{"POST", "Content-Type", "text/plain; x=application/json", crash, http.StatusUnsupportedMediaType},
		{"POST", "Content-Type", "application/x-www-form-urlencoded", crash, http.StatusUnsupportedMediaType},
		{"POST", "Content-Type", "", crash, http.StatusUnsupportedMediaType},
		{"OPTIONS", "Origin", "https://page.example", "", http.StatusForbidden},
		{"GET", "Accept", "*/*", crash, http.StatusMethodNotAllowed},
		{"POST", "Accept", "*/*", `{"kind": "crash", "victim": "node-1"}`, http.StatusBadRequest},
	} {
		request, err := http.NewRequest(sample.method, "http://"+address+"/inject", strings.NewReader(sample.body))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/json")
		if request.Header.Set(sample.header, sample.value); sample.header == "Host" {
			request.Host = sample.value
		}
		response, err := new(http.Transport).RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, sample.status, response.StatusCode, sample)
		assert.Empty(t, response.Header.Get("Access-Control-Allow-Origin"))
	}

	remote := live.Remote(address)
	status, err := remote.Status()
	require.NoError(t, err)
	assert.Empty(t, status.Faults)
	effect, err := remote.Inject(nemesis.Fault{Kind: nemesis.Crash, Target: "node-1"})
	require.NoError(t, err)
	healed, err := remote.Heal("")
	require.NoError(t, err)
	assert.Equal(t, []live.Effect{effect}, healed)
}
