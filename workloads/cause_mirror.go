package workloads

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// blameLostSite tells how far behind the mirror was. No setting helps, since no acknowledgement waits for a mirror.
func (q *inquest) blameLostSite(a transfer.Anomaly) blame {
	return told(CauseFaults, nil, func(s *story) {
		lostAt, copiedAt := q.route.Failover.LostAt, time.Duration(0)
		for _, attempt := range q.route.Attempts {
			if attempt.Time <= lostAt {
				copiedAt = attempt.Time
			}
		}
		s.add(copiedAt, fmt.Sprintf("%s had its last records from %v", q.route.Name, a.Origin.Stream))
		s.add(a.Time, fmt.Sprintf("the brokers at %s acknowledged the record: acks=all waits for the replicas of one cluster, never for a mirror", a.Origin.Site))
		s.add(lostAt, fmt.Sprintf("the site %s was lost for good, and the record with it", a.Origin.Site))
		linkHeld := true
		for _, strike := range q.nemesis.Strikes() {
			if kind := strike.Fault.Kind; (kind == nemesis.CutLink || kind == nemesis.ClogLink) && strike.Skipped == "" && strike.Time <= lostAt && strike.Until >= a.Time {
				s.add(strike.Time, tellStrike(strike))
				linkHeld = false
			}
		}
		if linkHeld {
			q.addStrikes(s, min(copiedAt, a.Time), max(copiedAt, a.Time), nil)
		}
	})
}

// blameFreshStart looks for a moved group that had no checkpoint for a partition, and began at its end.
func (q *inquest) blameFreshStart(a transfer.Anomaly) blame {
	after := q.route.Failover.After
	if q.scenario.Consumer.OffsetReset == config.ResetEarliest || len(after) > 0 && after[0].Position < a.Others[0].Position {
		return blameBug()
	}
	if slices.ContainsFunc(q.route.Translations, func(t transfer.Translation) bool { return t.Acknowledged && t.Time < q.route.Failover.LostAt }) {
		return blameBug()
	}
	return stall(fmt.Sprintf("The group had no checkpoint for %v, and so began at its end.", a.Others[0].Stream), "consumer.auto.offset.reset=earliest")
}

// blameRivalCopiers looks for two tasks that copied one partition at the same time, or of which the later
// stopped short of what the earlier had copied. An offset sync of the later then points past records that it never copied.
func (q *inquest) blameRivalCopiers(a transfer.Anomaly) blame {
	if q.sender().exactlyOnce {
		return blameBug()
	}
	behind, last := map[uint64]bool{}, a.Others[0]
	for _, entry := range q.route.Origins[0].Entries {
		behind[entry.Fingerprint] = entry.Position < a.Origin.Position
	}
	own := func(by string) bool {
		return slices.ContainsFunc(q.attemptsAt(a.Fingerprint), func(i int) bool { return q.route.Attempts[i].By == by && q.route.Attempts[i].Acknowledged })
	}
	for _, attempt := range q.route.Attempts {
		if attempt.Acknowledged && behind[attempt.Fingerprint] && attempt.Position > last.Position && !own(attempt.By) &&
			slices.Contains(q.route.Copies[0].Entries, transfer.Entry{Position: attempt.Position, Fingerprint: attempt.Fingerprint}) {
			return told(CauseSettings, []string{q.sender().adviseExactlyOnce()}, func(s *story) {
				s.add(attempt.AcknowledgedAt, fmt.Sprintf("%s copied an earlier record once more, to %v, and its offset sync took the place of those before. "+
					"It never came to the unread record, whose copy another task had written", attempt.By, attempt.Place))
				q.addStrikes(s, attempt.Time, attempt.AcknowledgedAt, nil)
			})
		}
	}
	return blameBug()
}

// blameSlowLink looks for a link on which a fetch takes longer than its sender waits.
func (q *inquest) blameSlowLink(a transfer.Anomaly) blame {
	s := q.scenario
	offered := int64(s.Workload.Rate) * int64(s.Workload.RecordSize)
	if s.Connect.Mirror == nil || offered < s.Cluster.LinkBandwidth || a.Origin.Site == "" {
		return blameBug()
	}
	return stall(fmt.Sprintf("The producers offer %d bytes a second, and the link carries %d.", offered, s.Cluster.LinkBandwidth),
		fmt.Sprintf("cluster.link_bandwidth=%d", 4*offered))
}

// blameKafka is the last resort: a cluster has lost or deleted what the copying rests on, or its own timers hold it up.
func (q *inquest) blameKafka(a transfer.Anomaly) blame {
	for _, site := range q.sites() {
		for _, loss := range site.replication.Losses() {
			if b := site.blameLoss(loss.Partition, loss.Offset, q.world.Now()); b.cause != CauseBug && q.restsOn(a.Kind, site, loss.Partition) {
				b.advice = q.adviseReplicasOf(loss.Partition.Topic, b.advice)
				return b
			}
		}
		if trim, found := firstEntry(site.chronicle, 0, q.world.Now(), func(e event.LogTrimmed) bool {
			return e.Reason != event.TrimmedByLeader && q.carries(site, e.Partition)
		}); found && a.Kind != checker.RepeatedCopy && a.Kind != checker.MirrorLoop {
			return told(CauseSettings, []string{"topic.retention.ms=-1", "topic.retention.bytes=-1"}, func(s *story) {
				s.add(trim.Time, fmt.Sprintf("retention deleted records of %v, so the two sides cannot be compared", trim.Event.(event.LogTrimmed).Partition))
			})
		}
		for _, explain := range []func(checker.Anomaly) blame{site.blameDamaged, site.blameStall} {
			if b := explain(checker.Anomaly{Kind: a.Kind}); b.cause != CauseBug {
				return b
			}
		}
	}
	return blameBug()
}

// carries reports whether a partition is one of the route's ends.
func (q *inquest) carries(site *trial, partition event.Partition) bool {
	return slices.ContainsFunc(slices.Concat(q.route.Origins, q.route.Copies, q.route.DeadLetters), func(log transfer.Log) bool {
		return log.Partition == partition && log.Site == site.rig.Site
	})
}

// restsOn reports whether a loss in a partition can bring that kind of anomaly about. Workers
// that lose their own state stall or go back, but they neither skip a record nor change the order.
func (q *inquest) restsOn(kind checker.Kind, site *trial, partition event.Partition) bool {
	if q.carries(site, partition) || partition.IsInternal() {
		return true
	}
	return slices.Contains([]checker.Kind{checker.Stuck, checker.RepeatedCopy, checker.UnsafeTranslation, checker.NeverProcessed}, kind) &&
		!slices.ContainsFunc(q.scenario.Topics, func(t scenario.Topic) bool { return strings.HasSuffix(partition.Topic, t.Name) })
}

// adviseReplicasOf names the setting that replicates a topic which Connect or MirrorMaker has created.
func (q *inquest) adviseReplicasOf(topic string, advice []string) []string {
	if setting := q.scenario.ReplicationSetting(topic); setting != "" {
		return rescoped(rescoped(advice, "topic.replication.factor", setting), "topic.min.insync.replicas", "broker.min.insync.replicas")
	}
	return advice
}
