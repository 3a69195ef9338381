// Package realcluster tests `kafsim run --bootstrap-server` against Apache Kafka. Run it with `make realcluster`.
package realcluster
