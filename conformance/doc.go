// Package conformance measures kafsim's likeness to Apache Kafka. It has only tests.
//
// The transcripts in testdata hold the real broker's answers. Plain `go test` holds kafsim to them,
// and -apache holds the real broker to them too. See docs/fidelity.md.
package conformance
