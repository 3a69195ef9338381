package client

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/client/internal/member"
)

// GroupMetadata is what a transaction needs to commit offsets in this member's name.
func (p *Party) GroupMetadata() GroupMetadata {
	return GroupMetadata{GroupID: p.options.Group, MemberID: p.memberID, Generation: p.generation}
}

// Commit commits offsets in this member's name. Until the timeout it retries what may yet succeed.
func (p *Party) Commit(timeout time.Duration, offsets ...Offset) error {
	offsets = slices.SortedFunc(slices.Values(offsets), func(a, b Offset) int { return consumer.Compare(a.Partition, b.Partition) })
	self := p.GroupMetadata()
	return p.insist(timeout, func() error {
		_, err := ask(p, p.requestTimeout, member.NewOffsetCommit(self.GroupID, self, offsets), func(r *kmsg.OffsetCommitResponse) (a answer) {
			for _, topic := range r.Topics {
				for _, partition := range topic.Partitions {
					a.code = cmp.Or(a.code, partition.ErrorCode)
				}
			}
			return a
		})
		return err
	})
}

// Committed is like a Consumer's, but asks the very coordinator that the member has joined.
func (p *Party) Committed(timeout time.Duration, partitions ...Partition) (offsets []Offset, err error) {
	group := kmsg.OffsetFetchRequestGroup{Group: p.options.Group, MemberEpoch: member.NoGeneration}
	err = p.insist(timeout, func() (unread error) {
		_, err := ask(p, p.requestTimeout, member.NewOffsetFetch(group, partitions), func(r *kmsg.OffsetFetchResponse) answer {
			if len(r.Groups) == 0 {
				return answer{code: kerr.NetworkException.Code}
			}
			offsets, unread = member.ReadOffsets(partitions, &r.Groups[0])
			return answer{code: r.Groups[0].ErrorCode}
		})
		return cmp.Or(err, unread)
	})
	return offsets, err
}

func (p *Party) insist(timeout time.Duration, attempt func() error) error {
	process := p.cluster.Process
	for deadline := process.Deadline(timeout); ; process.Sleep(max(p.cluster.RetryAt(1)-process.Now(), time.Millisecond)) {
		if err := attempt(); process.Now() >= deadline || !member.Retriable(err) && !errors.Is(err, ErrTimedOut) {
			return err
		}
	}
}
