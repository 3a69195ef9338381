// Command measure runs the cells of a file on Apache Kafka with the Java clients, and prints a line of JSON for each run.
package main

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/kafsim/kafsim/conformance/apache"
)

//go:embed Driver.java
var driverSource []byte

// warmUps are run and thrown away, so that the JVMs have compiled both the busy and the idle paths.
var warmUps = []string{
	"acks=all linger.ms=0 batch.size=2048 rate=max record-size=200",
	"acks=1 linger.ms=5 batch.size=65536 rate=max record-size=2000",
	"acks=0 linger.ms=0 rate=5000 record-size=200",
	"acks=all linger.ms=0 rate=5000 record-size=200",
}

type run struct {
	Role     string `json:"role"`
	Settings string `json:"settings"`
	// Load is the machine's load average over the last minute, the benchmark's own included.
	Load    string          `json:"load,omitempty"`
	Figures json.RawMessage `json:"figures"`
}

func main() {
	rounds := flag.Int("rounds", 3, "how often each cell is run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measure(ctx, flag.Arg(0), *rounds)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func measure(ctx context.Context, path string, rounds int) (err error) {
	cells, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	cluster, err := apache.Start(ctx, apache.Options{Settings: map[string]string{
		"min.insync.replicas": "2", "log.segment.delete.delay.ms": "0", "log.initial.task.delay.ms": "0",
	}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	source := filepath.Join(filepath.Dir(cluster.Node(1).OutputFile()), "Driver.java")
	if err := os.WriteFile(source, driverSource, 0o600); err != nil {
		return err
	}
	java, err := apache.Java(ctx, "-Xms512m", source, strings.Join(cluster.Bootstrap(), ","))
	if err != nil {
		return err
	}
	java.Stderr = os.Stderr
	input, err := java.StdinPipe()
	if err != nil {
		return err
	}
	output, err := java.StdoutPipe()
	if err != nil {
		return err
	}
	if err := java.Start(); err != nil {
		return err
	}
	err = driver{input, bufio.NewReader(output)}.runAll(string(cells), rounds)
	return errors.Join(err, input.Close(), java.Wait())
}

type driver struct {
	input  io.Writer
	output *bufio.Reader
}

// runAll goes round the cells, so that a slow minute of the machine shows in the spread and not in one cell.
func (d driver) runAll(cells string, rounds int) error {
	for _, settings := range warmUps {
		if _, err := d.run(settings); err != nil {
			return err
		}
	}
	for line := range strings.Lines(strings.Repeat(cells, rounds)) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		settings := strings.Join(words[1:], " ")
		figures, err := d.run(settings)
		if err != nil {
			return err
		}
		loads, _ := os.ReadFile("/proc/loadavg") // only Linux has it
		load, _, _ := strings.Cut(string(loads), " ")
		if err := json.NewEncoder(os.Stdout).Encode(run{words[0], settings, load, figures}); err != nil {
			return err
		}
	}
	return nil
}

func (d driver) run(settings string) ([]byte, error) {
	if _, err := fmt.Fprintln(d.input, settings); err != nil {
		return nil, err
	}
	figures, err := d.output.ReadBytes('\n')
	if err != nil {
		return nil, fmt.Errorf("the driver ended during %s: %w", settings, err)
	}
	return figures, nil
}
