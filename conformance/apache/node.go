package apache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	readyLine    = "Kafka Server started"
	logTailBytes = 4000
)

// Node is one server. It keeps its addresses and its files when it restarts.
type Node struct {
	id        int32
	directory string

	clientAddress, replicaAddress, controllerAddress string

	process *os.Process // nil while it is down
	exited  chan struct{}
}

// LogDirectory holds the node's partitions.
func (n *Node) LogDirectory() string { return filepath.Join(n.directory, "data") }

// OutputFile holds what the node has printed since it last started.
func (n *Node) OutputFile() string { return filepath.Join(n.directory, "server.log") }

// ProcessID is 0 while the node is down.
func (n *Node) ProcessID() int {
	if n.process == nil {
		return 0
	}
	return n.process.Pid
}

func (n *Node) settingsFile() string { return filepath.Join(n.directory, "server.properties") }

func (n *Node) configure(settings map[string]string) error {
	if err := os.Mkdir(n.directory, 0o700); err != nil {
		return err
	}
	return writeProperties(n.settingsFile(), settings)
}

// Start launches a node that is down. It does not wait, because a node cannot serve without a quorum.
func (n *Node) Start(ctx context.Context) error {
	if n.process != nil {
		return fmt.Errorf("node %d is already running", n.id)
	}
	server, err := Java(context.WithoutCancel(ctx), "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "kafka.Kafka", n.settingsFile())
	if err != nil {
		return err
	}
	output, err := os.Create(n.OutputFile())
	if err != nil {
		return err
	}
	defer output.Close() //nolint:errcheck // only the JVM writes to it
	server.Stdout, server.Stderr = output, output
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.process, n.exited = server.Process, exited
	go func() {
		_ = server.Wait() // faults end it by signals, and Await explains any other end
		close(exited)
	}()
	return nil
}

// Await returns once a node that was started serves clients.
func (n *Node) Await(ctx context.Context) error {
	for {
		output, err := os.ReadFile(n.OutputFile())
		if err != nil || strings.Contains(string(output), readyLine) {
			return err
		}
		tail := output[max(0, len(output)-logTailBytes):]
		select {
		case <-n.exited:
			return fmt.Errorf("node %d exited while it started:\n%s", n.id, tail)
		case <-ctx.Done():
			return fmt.Errorf("node %d did not start: %w\n%s", n.id, ctx.Err(), tail)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop shuts the node down in order, and waits for that.
func (n *Node) Stop() error { return n.end(syscall.SIGTERM) }

// Kill crashes the node's process. The page cache survives.
func (n *Node) Kill() error { return n.end(syscall.SIGKILL) }

// Pause freezes the node, as a long garbage collection would.
func (n *Node) Pause() error { return n.signal(syscall.SIGSTOP) }

// Resume ends a pause.
func (n *Node) Resume() error { return n.signal(syscall.SIGCONT) }

func (n *Node) end(signal syscall.Signal) error {
	if n.process == nil {
		return nil
	}
	for _, each := range []syscall.Signal{signal, syscall.SIGCONT} { // a paused process cannot shut down
		if err := n.signal(each); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
	}
	<-n.exited
	n.process = nil
	return nil
}

func (n *Node) signal(signal syscall.Signal) error {
	if n.process == nil {
		return fmt.Errorf("node %d is down", n.id)
	}
	return n.process.Signal(signal)
}
