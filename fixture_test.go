package kafsim_test

import (
	"context"
	"fmt"
	"time"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// brief keeps runs cheap: few partitions, and few seconds of faults.
func brief(faults string) kafsim.Options {
	return kafsim.Options{
		Faults: faults, Duration: 10 * time.Second, Seeds: 2,
		Set: []string{"topic.partitions=2", "broker.offsets.topic.num.partitions=1", "broker.transaction.state.log.num.partitions=1"},
	}
}

// handler acts on one order.
type handler func(p *kafsim.Process, key string) error

// startTask starts a member of a group on kafsim's own client. It commits before or after it handles a poll.
func startTask(t *kafsim.T, commitFirst bool, handle handler) {
	t.StartTask("billing", func(ctx context.Context, p *kafsim.Process, host *client.Host) error {
		settings := config.DefaultConsumer()
		settings.GroupID, settings.OffsetReset, settings.AutoCommit = "billing", config.ResetEarliest, false
		consumer, err := client.NewConsumer(host, settings)
		if err != nil {
			return err
		}
		defer consumer.Close()
		for err = consumer.Subscribe("orders"); err == nil && ctx.Err() == nil; {
			var records []client.ConsumerRecord
			if records, err = consumer.Poll(time.Second); len(records) == 0 {
				continue
			}
			if commitFirst {
				err = consumer.CommitSync()
			}
			for i := 0; i < len(records) && err == nil; i++ {
				err = handle(p, string(records[i].Key))
			}
			if err == nil && !commitFirst {
				err = consumer.CommitSync()
			}
		}
		return err
	})
}

// order writes ten orders, a second apart.
func order(t *kafsim.T, charges *kafsim.Effect) {
	for i := range 10 {
		key := fmt.Sprint("order-", i)
		t.Produce("orders", []byte(key), []byte("tea"))
		charges.Expect(key)
		time.Sleep(time.Second)
	}
}

// idle is an application that does nothing until it is stopped.
func idle(ctx context.Context, _ *kafsim.Process) error {
	<-ctx.Done()
	return nil
}
