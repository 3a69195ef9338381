// Package interop runs real Kafka clients and tools, unchanged, against `kafsim serve`.
//
// Its tests need Java, Maven, Python, Node.js and kcat, so they are behind the build
// tag interop: run `make interop`. Each also demands a pass from the server's own verdict.
package interop
