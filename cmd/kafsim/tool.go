package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kafsim/kafsim/cmd/kafsim/internal/console"
	"github.com/kafsim/kafsim/internal/properties"
)

// toolFlags are the flags of every command that is a Kafka client.
type toolFlags struct {
	servers    string
	file       string
	properties []string
}

// add takes the earlier names of flags, which Kafka's scripts still know, and the present ones.
func (f *toolFlags) add(command *cobra.Command, earlierNames map[string]string) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if present, renamed := earlierNames[name]; renamed {
			return pflag.NormalizedName(present)
		}
		return pflag.NormalizedName(name)
	})
	flags.Var(once{&f.servers}, "bootstrap-server", "connect to `HOST:PORT,...` (required)")
	flags.Var(once{&f.file}, "command-config", "read the client's settings, such as its security, from a .properties `FILE`")
	flags.StringArrayVar(&f.properties, "command-property", nil, "set one of the client's settings, `KEY=VALUE`; repeatable")
}

func (f *toolFlags) target() (target console.Target, err error) {
	target = console.Target{Servers: f.servers, Settings: map[string]string{}}
	if f.servers == "" {
		return target, errors.New("--bootstrap-server is required")
	}
	if f.file != "" {
		if target.Settings, err = properties.ReadMap(f.file); err != nil {
			return target, err
		}
	}
	return target, addAssignments(target.Settings, "--command-property", f.properties)
}

// addAssignments never repeats one in an error, since it may hold a password.
func addAssignments(values map[string]string, flag string, assignments []string) error {
	for _, assignment := range assignments {
		key, value, assigned := strings.Cut(assignment, "=")
		if !assigned {
			return fmt.Errorf("%s takes KEY=VALUE, but one has no =", flag)
		}
		values[strings.TrimSpace(key)] = value
	}
	return nil
}

// interruptible gives a context that Ctrl-C ends. A later Ctrl-C kills.
func interruptible() (context.Context, func()) {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, release) }) // timeout(1) signals twice in a row
	return ctx, release
}
