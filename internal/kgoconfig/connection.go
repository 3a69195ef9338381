// Package kgoconfig turns the settings of Kafka's Java client into options for
// franz-go. A setting that it does not know is ignored, as in Java, and no error
// quotes a value.
package kgoconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/kafsim/kafsim/internal/keystore"
	"github.com/kafsim/kafsim/internal/properties"
)

// Connection returns the options that every kind of client needs: the servers,
// security, the client's name and its timeouts. The servers are a list of
// HOST:PORT with commas. They are never taken from the settings or a default.
func Connection(servers string, settings map[string]string) ([]kgo.Opt, error) {
	t := translator{settings: settings}
	t.servers(servers)
	t.security()
	if id := settings["client.id"]; id != "" {
		t.add(kgo.ClientID(id))
	}
	millis(&t, "request.timeout.ms", kgo.RequestTimeoutOverhead)
	millis(&t, "default.api.timeout.ms", kgo.RetryTimeout)
	millis(&t, "socket.connection.setup.timeout.ms", kgo.DialTimeout)
	millis(&t, "retry.backoff.ms", func(pause time.Duration) kgo.Opt {
		return kgo.RetryBackoffFn(func(int) time.Duration { return pause })
	})
	return t.options, t.err
}

// translator collects options and mistakes.
type translator struct {
	settings map[string]string
	options  []kgo.Opt
	err      error
}

func (t *translator) add(options ...kgo.Opt) { t.options = append(t.options, options...) }

func (t *translator) refuse(format string, arguments ...any) {
	t.err = errors.Join(t.err, fmt.Errorf(format, arguments...))
}

// number adds the option for a setting, if that is given.
func number[Option kgo.Opt](t *translator, name string, option func(int32) Option) {
	text, given := t.settings[name]
	if !given {
		return
	}
	value, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		t.refuse("%s must be a whole number from 0 to 2147483647", name)
		return
	}
	t.add(option(int32(value)))
}

func millis[Option kgo.Opt](t *translator, name string, option func(time.Duration) Option) {
	number(t, name, func(count int32) Option { return option(time.Duration(count) * time.Millisecond) })
}

func (t *translator) servers(list string) {
	var seeds []string
	for server := range strings.SplitSeq(list, ",") {
		server = strings.TrimSpace(server)
		if _, address, named := strings.Cut(server, "://"); named {
			server = address
		}
		host, port, err := net.SplitHostPort(server)
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" {
			t.refuse("a bootstrap server must be HOST:PORT, but is %.80q", server)
		}
		seeds = append(seeds, server)
	}
	t.add(kgo.SeedBrokers(seeds...))
}

func (t *translator) security() {
	switch strings.ToUpper(cmp.Or(t.settings["security.protocol"], "PLAINTEXT")) {
	case "PLAINTEXT":
	case "SSL":
		t.tls()
	case "SASL_PLAINTEXT":
		t.sasl()
	case "SASL_SSL":
		t.tls()
		t.sasl()
	default:
		t.refuse("security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
}

func (t *translator) tls() {
	config, err := keystore.Client(t.settings)
	if err != nil {
		t.refuse("%w", err)
		return
	}
	t.add(kgo.DialTLSConfig(config))
}

func (t *translator) sasl() {
	login, err := properties.ParseJAAS(t.settings["sasl.jaas.config"])
	user, password := login["username"], login["password"]
	var mechanism sasl.Mechanism
	switch t.settings["sasl.mechanism"] {
	case "PLAIN":
		mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	switch {
	case mechanism == nil:
		t.refuse("sasl.mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case err != nil:
		t.refuse("sasl.jaas.config %w", err)
	case user == "" || password == "":
		t.refuse("sasl.jaas.config must give a username and a password")
	default:
		t.add(kgo.SASL(mechanism))
	}
}
