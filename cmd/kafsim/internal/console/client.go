// Package console does the work of Kafka's topic, console producer and console
// consumer scripts, against kafsim or any other cluster.
package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/internal/kgoconfig"
)

// Target is a cluster, and the Java client's settings to use with it.
type Target struct {
	Servers  string
	Settings map[string]string
}

// connect fails at once if no broker answers, where franz-go would try on in silence.
func (t Target) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	connection, err := kgoconfig.Connection(t.Servers, t.Settings)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{kgo.ClientID("kafsim-console"), kgo.DisableClientMetrics()}, connection, options)...)
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("cannot connect to %s: %w", t.Servers, err)
	}
	return client, nil
}

// failure is the error of a result for a topic, or nil.
func failure(topic string, code int16, message *string) error {
	cause := kerr.TypedErrorForCode(code)
	switch {
	case cause == nil:
		return nil
	case message == nil || *message == "":
		return fmt.Errorf("topic %s: %w", topic, cause)
	}
	return fmt.Errorf("topic %s: %s: %s", topic, cause.Message, *message)
}

// assign gives each field the value that the properties have under its name. Any other property is a mistake.
func assign(properties map[string]string, texts map[string]*string, flags map[string]*bool) (err error) {
	for name, value := range properties {
		switch isTrue := strings.EqualFold(strings.TrimSpace(value), "true"); {
		case texts[name] != nil:
			*texts[name] = value
		case flags[name] == nil:
			err = errors.Join(err, fmt.Errorf("%.80q is no property of the format; see --help", name))
		case !isTrue && !strings.EqualFold(strings.TrimSpace(value), "false"):
			err = errors.Join(err, fmt.Errorf("%s must be true or false", name))
		default:
			*flags[name] = isTrue
		}
	}
	return err
}
