// Command apache-kafka fetches the real Apache Kafka, and prints its class path or runs a cluster of it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kafsim/kafsim/conformance/apache"
)

const usage = `usage: apache-kafka classpath
       apache-kafka up [-brokers N] [-protocol SASL_PLAINTEXT] [SETTING=VALUE...]`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, arguments []string) error {
	switch {
	case len(arguments) == 1 && arguments[0] == "classpath":
		classpath, err := apache.Classpath(ctx)
		if err == nil {
			fmt.Println(classpath)
		}
		return err
	case len(arguments) > 0 && arguments[0] == "up":
		return up(ctx, arguments[1:])
	}
	return errors.New(usage)
}

// up holds a cluster on loopback until it is interrupted.
func up(ctx context.Context, arguments []string) error {
	options := apache.Options{Settings: map[string]string{}}
	flags := flag.NewFlagSet("up", flag.ExitOnError)
	flags.IntVar(&options.Brokers, "brokers", 3, "how many brokers; the first three are also the controllers")
	flags.StringVar(&options.Protocol, "protocol", "PLAINTEXT", "the security protocol of the clients' listener")
	if err := flags.Parse(arguments); err != nil {
		return err
	}
	for _, setting := range flags.Args() {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			return fmt.Errorf("%q is not SETTING=VALUE", setting)
		}
		options.Settings[key] = value
	}
	cluster, err := apache.Start(ctx, options)
	if err != nil {
		return err
	}
	for i := range cluster.Bootstrap() {
		node := cluster.Node(int32(i + 1))
		fmt.Fprintf(os.Stderr, "node %d: process %d, output in %s\n", i+1, node.ProcessID(), node.OutputFile())
	}
	fmt.Println("bootstrap:", strings.Join(cluster.Bootstrap(), ","))
	<-ctx.Done()
	return cluster.Close()
}
