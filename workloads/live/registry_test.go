package live_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// callRegistry returns the status and the body, or else the error. The header is a name and a value.
func callRegistry(t *testing.T, method, url, body string, header ...string) string {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	if request.Close = true; len(header) > 0 && header[0] == "Host" {
		request.Host = header[1]
	} else if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.Status[:4] + string(answer)
}

const anInteger = `{"schema": "\"int\""}`

func TestTheRegistryOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{}, "cluster.registries=2", "broker.group.min.session.timeout.ms=100", "consumer.session.timeout.ms=600", "consumer.heartbeat.interval.ms=100")
	status, err := c.Status()
	require.NoError(t, err)
	leader := slices.IndexFunc(status.Registries, func(r live.RegistryStatus) bool { return r.Leader })
	first, second := c.RegistryURLs()[leader], c.RegistryURLs()[1-leader]
	eventually := func(want, method, url, body string) {
		require.Eventually(t, func() bool { return strings.Contains(callRegistry(t, method, url, body), want) }, patience, 20*time.Millisecond, want)
	}
	eventually(`"id":1,`, "POST", second+"/subjects/a%2Fb/versions", anInteger)
	eventually(`409 {"error_code":409,`, "POST", first+"/subjects/a%2Fb/versions", `{"schema": "\"string\""}`)

	c.strike(nemesis.Fault{Kind: nemesis.Crash, Target: "registry-leader"})
	assert.Contains(t, callRegistry(t, "GET", first+"/subjects", ""), "EOF")
	eventually(`"id":2,`, "POST", second+"/subjects/c/versions", `{"schema": "\"long\""}`)
	restarted, err := c.Restart("")
	require.NoError(t, err)
	assert.Equal(t, []string{status.Registries[leader].Machine}, restarted)
	eventually(`200 ["a/b","c"]`, "GET", first+"/subjects", "")

	// No real client wrote the registry's records, yet reading them is no anomaly.
	c.consume(c.client(kgo.ConsumeTopics(registry.Topic)), 2)
	c.produce(c.client(), "tea")
	c.passes()
}

func TestTheRegistryRefusesWebPagesAndHugeBodies(t *testing.T) {
	t.Parallel()
	subjects := start(t, live.Options{}, "cluster.registries=1").RegistryURLs()[0] + "/subjects"
	for _, header := range [][]string{{"Origin", "https://page.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Host", "rebound.example"}} {
		assert.Contains(t, callRegistry(t, "POST", subjects+"/a/versions", anInteger, header...), `403 {"error_code":403,`, header)
	}
	assert.Contains(t, callRegistry(t, "POST", subjects+"/a/versions", strings.Repeat(" ", registry.RequestBytesMax+1)), "413 ")
	assert.Equal(t, "200 []", callRegistry(t, "GET", subjects, "", "Sec-Fetch-Site", "none"), "a person may open the URL")
}
