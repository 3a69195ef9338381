package main

import (
	"context"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
)

const (
	publishedProfilePath = "i3en.yaml"
	fittedSync           = 25 * time.Microsecond
)

// published predicts the OpenMessaging runs that Confluent published in 2020. The figures are
// computed from the raw results in github.com/confluentinc/openmessaging-benchmark, below blog/results/kafka.
func published(ctx context.Context, runner bench.Runner) error {
	stated, err := hardware.Load(publishedProfilePath)
	if err != nil {
		return err
	}
	fitted := stated // whose time for a sync is only an estimate
	fitted.Disk.Sync = hardware.Delay{Base: hardware.Time(fittedSync), Jitter: hardware.Time(fittedSync)}
	const flushing = "rate=200000 linger.ms=1 flush.messages=1"
	flushed := bench.Reading{bench.RecordsPerSecond: 200_065, bench.ProduceP50: 3.22, bench.EndToEndP50: 4}
	runs := []struct {
		name, settings string
		profile        hardware.Profile
		reading        bench.Reading
	}{
		{"Saturated", "rate=max linger.ms=10", stated, bench.Reading{bench.RecordsPerSecond: 618_991, bench.ProduceP50: 69, bench.EndToEndP50: 100}},
		{"200,000 records/s", "rate=200000 linger.ms=1", stated, bench.Reading{bench.RecordsPerSecond: 200_076, bench.ProduceP50: 2.15, bench.EndToEndP50: 3}},
		{"The same, with fsync on every write", flushing, stated, flushed},
		{"The same, with `disk.sync` fitted to it", flushing, fitted, flushed},
	}
	printHead("Run", "Records/s", "Produce p50, ms", "End to end p50, ms")
	for _, run := range runs {
		cell, err := cellOf(run.settings,
			"cluster.racks=1", "topic.partitions=100", "broker.message.max.bytes=10485760", "broker.replica.fetch.max.bytes=10485760",
			"workload.program=group", "workload.producers=4", "workload.consumers=4", "workload.keys=0", "workload.record_size=1024",
			"producer.acks=all", "producer.enable.idempotence=false", "producer.batch.size=1048576", "consumer.max.partition.fetch.bytes=10485760")
		if err != nil {
			return err
		}
		cell.Figures = bench.Summarize([]bench.Reading{run.reading})
		comparisons, err := runner.Compare(ctx, run.profile, []bench.Cell{cell}, seeds)
		if err != nil {
			return err
		}
		c, row := comparisons[0], []string{run.name}
		for _, metric := range []bench.Metric{bench.RecordsPerSecond, bench.ProduceP50, bench.EndToEndP50} {
			share, _ := c.Miss(metric)
			row = append(row, fmt.Sprintf("%s / %s (×%.2f)", short(c.Predicted[metric].Value), short(c.Measured.Figures[metric].Value), 1+share))
		}
		printRow(row...)
	}
	return nil
}
