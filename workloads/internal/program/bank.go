package program

import (
	"fmt"
	"time"
)

const amountMax = 100

// teller moves money between accounts in different partitions of the first
// topic. A transfer is a debit and a credit in one transaction.
type teller struct {
	*transactor
	key, value []byte
}

func newTeller(t *transactor) routine { return &teller{transactor: t} }

func (t *teller) records() int { return 2 }

func (t *teller) run(span time.Duration) {
	partitions := t.rig.Scenario.Topics[0].Partitions
	from, amount := t.random.Int(partitions), int64(1+t.random.Int(amountMax))
	to := (from + 1 + t.random.Int(partitions-1)) % partitions
	t.transact(func() error {
		t.book(from, -amount)
		t.process.Sleep(t.random.Between(0, span))
		t.book(to, amount)
		t.process.Sleep(t.random.Between(0, span))
		return nil // a failed send fails the commit
	})
}

// book adds an amount to one of a partition's accounts.
func (t *teller) book(partition int, amount int64) {
	topic, id := t.rig.Scenario.Topics[0], t.rig.Recorder.NextRecord()
	account := partition + topic.Partitions*t.random.Int(max(t.rig.Scenario.Workload.Keys/topic.Partitions, 1))
	record := t.payloads.next(topic.Name, id)
	t.key = fmt.Appendf(t.key[:0], "account-%d", account)
	t.value = append(fmt.Appendf(t.value[:0], "%+d ", amount), record.Value...)
	record.Key, record.Value, record.Partition = t.key, t.value[:len(record.Value)], new(int32(partition))
	t.sendRecord(record, nil)
	t.rig.Recorder.SetAmount(id, amount)
}
