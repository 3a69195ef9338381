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
	assert.Equal(t, hardware.Time(1500*time.Microsecond), p.Network.AcrossRacks.Base)
	assert.Equal(t, hardware.Bandwidth(1_250_000_000), p.Network.Bandwidth)
	assert.Zero(t, p.Network.AcrossRacksBandwidth)
	assert.Equal(t, hardware.Size(2<<20), p.Network.SocketBuffer)
	assert.Equal(t, hardware.Miss{Count: 2, Median: 5, Worst: 7}, p.Accuracy.Throughput)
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
