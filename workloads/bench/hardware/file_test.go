package hardware_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/bench/hardware"
)

func TestVersionOneIsReadForGood(t *testing.T) {
	p, err := hardware.Load("testdata/version-1.yaml")
	require.NoError(t, err)
	const us, ms = hardware.Time(time.Microsecond), hardware.Time(time.Millisecond)
	assert.Equal(t, hardware.Profile{
		Version: 1, Name: "rack-room", Description: "Every key of version 1. This file never changes.",
		Network: hardware.Network{
			WithinRack: hardware.Delay{Base: 50 * us, Jitter: 20 * us, Tail: 5 * us}, AcrossRacks: hardware.Delay{Base: 1500 * us, Jitter: 100 * us},
			Bandwidth: 1_250_000_000, SocketBuffer: 2 << 20,
		},
		Disk: hardware.Disk{Sync: hardware.Delay{Base: 4 * ms, Jitter: 2 * ms, Tail: ms}, Bandwidth: 150e6, Dirty: 1e9},
		CPU: hardware.CPU{
			Cores: 4, Shared: true, Wake: 5 * us,
			Broker: hardware.Broker{Request: 90 * us, Batch: 20 * us, Record: 80, KiB: 2 * us},
			Client: hardware.Client{Request: 50 * us, Record: 700, KiB: 400},
			Gzip:   hardware.Codec{Compress: 30 * us, Decompress: 5 * us}, Snappy: hardware.Codec{Compress: 3 * us, Decompress: 2 * us},
			LZ4: hardware.Codec{Compress: 3 * us, Decompress: us}, Zstd: hardware.Codec{Compress: 6 * us, Decompress: 2 * us},
		},
		Accuracy: &hardware.Accuracy{
			Cells: 4, Latency: hardware.Miss{Count: 4, Median: 10, Worst: 20}, Throughput: hardware.Miss{Count: 2, Median: 5, Worst: 7},
			Batch: hardware.Miss{Count: 4, Median: 1, Worst: 3}, Requests: hardware.Miss{Count: 4, Median: 2, Worst: 4},
		},
	}, p)
}

func TestAProfileIsReadAsItWasWritten(t *testing.T) {
	for _, name := range append(hardware.Builtins(), "testdata/version-1.yaml") {
		p, err := hardware.Load(name)
		require.NoError(t, err)
		content, err := p.YAML()
		require.NoError(t, err)
		again, err := hardware.Parse("again.yaml", string(content))
		require.NoError(t, err)
		assert.Equal(t, p, again)
	}
}

func TestAFileSaysOnlyWhatDiffersAndInheritsNoAccuracy(t *testing.T) {
	p, err := hardware.Parse("slow.yaml", "version: 1\ncpu: {broker: {batch: 1ms}}")
	require.NoError(t, err)
	want, err := hardware.Load(hardware.Default)
	require.NoError(t, err)
	want.Name, want.Description, want.Accuracy, want.CPU.Broker.Batch = "slow", "", nil, hardware.Time(time.Millisecond)
	assert.Equal(t, want, p)
}

func TestMistakesAreNamed(t *testing.T) {
	for content, complaint := range map[string]string{
		"":                                        "begins with version: 1",
		"version: 2\ngpu: 1":                      "it has version 2",
		"version: 1\ndisc: {}":                    "line 2: unknown key disc",
		"version: 1\ncpu: {cores: many}":          "must be a whole number",
		"version: 1\ncpu: {cores: 0}":             "cpu.cores must be from 1",
		"version: 1\ncpu: {wake: 5}":              `"5" is not a time`,
		"version: 1\ndisk: {bandwidth: 500MB}":    "is not a bandwidth",
		"version: 1\ndisk: {dirty: 9999999GiB}":   "is not a size",
		"version: 1\ncpu: {client: {record: 0s}}": "cpu.client.record must be at least",
		"version: 1\n---\nversion: 1":             "holds one profile",
	} {
		_, err := hardware.Parse("mine.yaml", content)
		assert.ErrorContains(t, err, complaint, content)
	}
}
