//go:build interop

package interop

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var allCodecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// takeTour has a client do the following on a fresh server, and checks the lines that it prints.
//
//  1. Create the topic "tour", add a partition, alter a setting, and describe it all.
//  2. Write a record with each codec.
//  3. Abort a transaction. Commit another, with an offset of the group "ledger".
//  4. Read the committed records in the group "readers", and describe that group.
//  5. Fetch the ledger's offset, delete that group and the topic "orders", and list the topics.
func takeTour(t *testing.T, codecs []string, client func(*server) string) {
	s := serve(t, quickGroups...)
	want := "brokers 3\npartitions 3\nretention.ms 3600000\nread " + strings.Join(codecs, "\nread ") + "\nread committed\nmembers 1\nledger 1\ntopics tour\n"
	assert.Equal(t, want, client(s))
	assert.Greater(t, s.passes().Acked, len(codecs))
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{"classic", "consumer"} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

func TestJava(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, protocol string) {
		takeTour(t, allCodecs, func(s *server) string { return java(t, "", "java/Tour.java", s.bootstrap, protocol) })
	})
}

func TestPython(t *testing.T) {
	t.Parallel()
	python := pythonWith(t, "python/requirements.txt")
	t.Run("confluent-kafka", func(t *testing.T) {
		eachProtocol(t, func(t *testing.T, protocol string) {
			takeTour(t, allCodecs, func(s *server) string { return run(t, "", python, "python/confluent_tour.py", s.bootstrap, protocol) })
		})
	})
	t.Run("kafka-python", func(t *testing.T) {
		takeTour(t, allCodecs, func(s *server) string { return run(t, "", python, "python/kafka_python_tour.py", s.bootstrap) })
	})
}

// pythonWith returns an interpreter that has the packages.
func pythonWith(t *testing.T, requirements string) string {
	return filepath.Join(installed(t, requirements, func(directory string) {
		run(t, "", "python3", "-m", "venv", directory)
		run(t, "", filepath.Join(directory, "bin", "pip"), "install", "--quiet", "--requirement", requirements)
	}), "bin", "python")
}

func TestKafkaJS(t *testing.T) {
	t.Parallel()
	directory := installed(t, "js/package.json", func(directory string) {
		require.NoError(t, os.CopyFS(directory, os.DirFS("js")))
		run(t, "", "npm", "install", "--prefix", directory, "--ignore-scripts", "--no-audit", "--no-fund")
	})
	takeTour(t, []string{"none", "gzip"}, func(s *server) string {
		node := exec.CommandContext(bounded(t), "node", "js/tour.js", s.bootstrap)
		node.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(directory, "node_modules"))
		return output(t, "", node)
	})
}

// installed returns the directory, in the user's cache, that holds the packages of a manifest.
func installed(t *testing.T, manifest string, install func(directory string)) string {
	content, err := os.ReadFile(manifest)
	require.NoError(t, err)
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	directory := filepath.Join(cache, "kafsim", fmt.Sprintf("interop-%.8x", sha256.Sum256(content)))
	marker := filepath.Join(directory, "complete")
	if _, err := os.Stat(marker); err != nil {
		require.NoError(t, os.RemoveAll(directory))
		install(directory)
		require.NoError(t, os.WriteFile(marker, nil, 0o600))
	}
	return directory
}

func TestKcat(t *testing.T) {
	t.Parallel()
	logs := filepath.Join(t.TempDir(), "logs")
	s := serve(t, append([]string{"--export-logs", logs}, quickGroups...)...)
	kcat := func(input, line string) string {
		return run(t, input, "kcat", append([]string{"-b", s.bootstrap}, strings.Fields(line)...)...)
	}
	assert.Contains(t, kcat("", "-L"), `topic "orders" with 6 partitions`)
	for _, codec := range allCodecs {
		kcat(codec+":"+strings.Repeat("x", 500)+"\n", "-P -t orders -p 0 -K : -z "+codec)
	}
	kcat("committed:x\n", "-P -t orders -p 0 -K : -X transactional.id=kcat")
	want := strings.Join(allCodecs, ",") + ",committed,"
	assert.Equal(t, want, kcat("", "-C -t orders -c 6 -f %k,"))
	assert.Equal(t, want, kcat("", "-G readers -X auto.offset.reset=earliest -c 6 -f %k, orders"))
	assert.Equal(t, "orders [0] offset 0\n", kcat("", "-Q -t orders:0:1"))
	assert.Equal(t, 6, s.passes().Acked)

	// librdkafka compresses only if it likes the versions that the broker advertises.
	dump := tool(t, "", "DumpLogSegments", "--files", filepath.Join(logs, "node-1", "orders-0", "00000000000000000000.log"))
	for _, codec := range allCodecs {
		assert.Contains(t, dump, "compresscodec: "+codec)
	}
}

// The rest serves the tours that are written in Go.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func repeated(word string) []byte { return []byte(strings.Repeat(word+" ", 50)) }

func firstWord(value []byte) string { return strings.Fields(string(value))[0] }

func ownTopics(names []string) string {
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "__") }), " ")
}
