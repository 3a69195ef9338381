package kafsim_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

func TestAnIdempotentServiceSurvivesTheFaults(t *testing.T) {
	t.Parallel()
	kafsim.Run(t, brief("default"), func(t *kafsim.T) {
		charges := t.Effect("charge", kafsim.ExactlyOnce)
		startTask(t, false, charges.DoOnce)
		t.Unleash()
		order(t, charges)
		t.Finish()
		assert.Equal(t, 1, charges.Count("order-9"))
		assert.Len(t, t.Consume("orders"), 10)
	})
}

func TestACrashBeforeTheCommitIsExplained(t *testing.T) {
	checkCrashBeforeCommit(t, func(t *kafsim.T, handle handler) { startTask(t, false, handle) })
}

func checkCrashBeforeCommit(t *testing.T, start func(*kafsim.T, handler)) {
	t.Parallel()
	err := kafsim.Try(t, brief("none"), 1, func(t *kafsim.T) {
		charges := t.Effect("charge", kafsim.ExactlyOnce)
		start(t, func(p *kafsim.Process, key string) error {
			err := charges.Do(p, key)
			if key == "order-7" && p.Name() == "billing" {
				p.Crash()
			}
			return err
		})
		order(t, charges)
	})
	require.ErrorContains(t, err, "done-twice (cause: application)")
	assert.Regexp(t, `(?s)billing fetched offset.*billing did charge.*billing crashed itself.*billing#2 fetched offset \d of orders-\d again.*billing#2 did charge "order-\d" again`, err)
}

func TestACrashAfterAnEarlyCommitIsExplainedAndReplaysExactly(t *testing.T) {
	t.Parallel()
	try := func() error {
		return kafsim.Try(t, brief("none"), 1, func(t *kafsim.T) {
			charges := t.Effect("charge", kafsim.AtLeastOnce)
			startTask(t, true, func(p *kafsim.Process, key string) error {
				if key == "order-7" {
					p.Crash()
				}
				return charges.Do(p, key)
			})
			order(t, charges)
		})
	}
	err := try()
	require.ErrorContains(t, err, "never-done × 1")
	assert.Regexp(t, `(?s)"order-7" was expected.*test sent the record.*billing fetched.*billing committed offset.*billing crashed itself.*Commit an offset only after`, err)
	assert.EqualError(t, try(), err.Error())
}

func TestAnEffectIsBlamedOnBothRecordsThatNameIt(t *testing.T) {
	t.Parallel()
	err := kafsim.Try(t, brief("none"), 1, func(t *kafsim.T) {
		charges := t.Effect("charge", kafsim.AtMostOnce)
		startTask(t, false, func(p *kafsim.Process, _ string) error { return charges.Do(p, "7") })
		for _, value := range []string{`{"id":7}`, `{"id":7,"again":true}`} {
			time.Sleep(10 * time.Second)
			t.Produce("orders", []byte("customer"), []byte(value))
		}
	})
	assert.Regexp(t, `(?s)test sent the record that became offset 0.*test sent the record that became offset 1.*another record that names it`, err)
}

func TestAnApplicationIsNotBlamedForWhatRetentionMayHaveDeleted(t *testing.T) {
	t.Parallel()
	options := brief("none")
	options.Set = append(options.Set, "topic.retention.ms=1000", "broker.log.retention.check.interval.ms=1000")
	err := kafsim.Try(t, options, 1, func(t *kafsim.T) {
		charges := t.Effect("charge", kafsim.AtLeastOnce)
		order(t, charges)
		time.Sleep(time.Minute)
		startTask(t, false, charges.Do)
	})
	assert.Regexp(t, `(?s)never-done \(cause: unknown\).*deleted records, such as those of orders-\d below offset \d`, err)
}

func TestWhatCrossesTheWireIsChecked(t *testing.T) {
	checkLostWrite(t, func(t *kafsim.T) {
		t.StartTask("writer", func(_ context.Context, _ *kafsim.Process, host *client.Host) error {
			settings := config.DefaultProducer()
			settings.Acks, settings.Idempotence = config.AcksLeader, false
			producer, err := client.NewProducer(host, settings)
			require.NoError(t, err)
			_, err = producer.SendAndWait(client.Record{Topic: "orders", Partition: new(int32(0)), Value: []byte("tea")})
			return err
		})
	})
}

// checkLostWrite takes a write with acks=1 to a leader that its followers cannot reach.
func checkLostWrite(t *testing.T, write func(*kafsim.T)) {
	t.Parallel()
	test := func(t *kafsim.T) {
		t.Inject(kafsim.Fault{Kind: "partition", Target: "leader of orders-0", Peers: "brokers", Listener: "data"})
		write(t)
		time.Sleep(time.Second)
		t.Inject(kafsim.Fault{Kind: "crash", Target: "leader of orders-0"})
		time.Sleep(20 * time.Second)
		t.Heal()
	}
	options := brief("none")
	err := kafsim.Try(t, options, 1, test)
	require.ErrorContains(t, err, "lost-write (cause: settings)")
	assert.ErrorContains(t, err, "producer.acks=all")
	options.Allow = []string{"lost-write"}
	assert.NoError(t, kafsim.Try(t, options, 1, test))
}

func TestAHungRunFailsWithItsStacks(t *testing.T) {
	t.Parallel()
	for want, test := range map[string]func(*kafsim.T){
		"(?s)billing had not returned 1m0s after its context was cancelled.*billing, 1 goroutine": func(t *kafsim.T) {
			t.Start("billing", func(context.Context, *kafsim.Process) error { return waitForever() })
		},
		"(?s)The test had not ended after 4m0s of virtual time.*test, 1 goroutine": func(*kafsim.T) { _ = waitForever() },
		"(?s)in vain until pigs fly.*billing, 2 goroutine": func(t *kafsim.T) {
			t.Start("billing", func(ctx context.Context, p *kafsim.Process) error {
				for range 2 {
					go waitForever() //nolint:errcheck // it never returns
				}
				return idle(ctx, p)
			})
			t.Await("pigs fly", func() bool { return false })
		},
	} {
		options := brief("none")
		options.Patience, options.Timeout = time.Minute, 4*time.Minute
		err := kafsim.Try(t, options, 1, test)
		assert.Regexp(t, want, err)
		assert.ErrorContains(t, err, "kafsim_test.waitForever")
	}
}

func waitForever() error { return <-make(chan error) }

func TestEveryWayOfFailingIsTold(t *testing.T) {
	t.Parallel()
	inTask := func(code func(*kafsim.T)) func(*kafsim.T) {
		return func(t *kafsim.T) {
			t.StartTask("billing", func(context.Context, *kafsim.Process, *client.Host) error { code(t); return nil })
		}
	}
	for want, test := range map[string]func(*kafsim.T){
		`(?s)test-failed × 2.*kafsim_test.go:\d+:.*Not equal`: func(t *kafsim.T) { assert.Equal(t, 1, 2); t.Error("more") },
		`kafsim_test.go:\d+: in a task`:                       inTask(func(t *kafsim.T) { t.Fatal("in a task") }),
		`(?s)In billing: oops.*kafsim_test.go`:                inTask(func(*kafsim.T) { panic("oops") }),
		`(?s)In the test: oops.*kafsim_test.go`:               func(*kafsim.T) { panic("oops") },
		`kafsim_test.go:\d+: in a cleanup`:                    func(t *kafsim.T) { t.Cleanup(func() { t.Errorf("in a %s", "cleanup") }) },
		`(?s)hung.*a method of T that acts.*T\).Heal`:         inTask(func(t *kafsim.T) { t.Heal() }),
		`proves nothing: no write was acknowledged`:           func(*kafsim.T) {},
		`cannot read nowhere: there is no such topic`:         func(t *kafsim.T) { t.Consume("nowhere") },
		`billing kept exiting: no database`: func(t *kafsim.T) {
			t.Start("billing", func(context.Context, *kafsim.Process) error { return errors.New("no database") })
		},
	} {
		assert.Regexp(t, want, kafsim.Try(t, brief("none"), 1, test))
	}
}

func TestMisuseIsNamed(t *testing.T) {
	t.Parallel()
	for want, test := range map[string]func(*kafsim.T){
		`the name "leader" is taken`:     func(t *kafsim.T) { t.Start("leader", idle) },
		`the name "a" is taken`:          func(t *kafsim.T) { t.Start("a", idle); t.Start("a", idle) },
		`"a b" cannot name`:              func(t *kafsim.T) { t.Start("a b", idle) },
		`unknown kind of fault "fire"`:   func(t *kafsim.T) { t.Inject(kafsim.Fault{Kind: "fire"}) },
		`no machine, rack or role "who"`: func(t *kafsim.T) { t.Inject(kafsim.Fault{Kind: "crash", Target: "who"}) },
		`no machine had that role`:       func(t *kafsim.T) { t.Inject(kafsim.Fault{Kind: "crash", Target: "group-coordinator"}) },
		`must promise`:                   func(t *kafsim.T) { t.Effect("charge", 0) },
		`nothing can be expected`:        func(t *kafsim.T) { t.Effect("charge", kafsim.AtMostOnce).Expect("a") },
		`cannot produce after Finish`:    func(t *kafsim.T) { t.Finish(); t.Produce("orders", nil, nil) },
		`cannot expect charge "a" after`: func(t *kafsim.T) { e := t.Effect("charge", kafsim.ExactlyOnce); t.Finish(); e.Expect("a") },
		`cannot be skipped`:              func(t *kafsim.T) { t.Skip() },
	} {
		assert.ErrorContains(t, kafsim.Try(t, brief("none"), 1, test), want)
	}
	options := kafsim.Options{Topics: []kafsim.Topic{{Name: "wide", Replicas: 9}}}
	assert.ErrorContains(t, kafsim.Try(t, options, 1, func(*kafsim.T) {}), "topic wide could not be created")
}

func TestRapidDrawsTheSeedAndTheRecords(t *testing.T) {
	t.Parallel()
	options := brief("none")
	options.Topics = []kafsim.Topic{{Name: "words", Partitions: 1}}
	rapid.Check(t, func(r *rapid.T) {
		want := rapid.SliceOfN(rapid.String(), 1, 20).Draw(r, "words")
		require.NoError(r, kafsim.Try(t, options, rapid.Uint64().Draw(r, "seed"), func(t *kafsim.T) {
			var got []string
			for _, word := range want {
				t.Produce("words", nil, []byte(word))
			}
			for _, record := range t.Consume("words") {
				got = append(got, string(record.Value))
			}
			require.Equal(t, want, got)
		}))
	})
}

// Runs at the same time must tell the very story that each tells alone.
func TestRunsDoNotDisturbEachOther(t *testing.T) {
	try := func(seed int) string {
		return fmt.Sprint(kafsim.Try(t, brief("default"), uint64(seed), func(t *kafsim.T) {
			require.Empty(t, t.Consume("orders"))
			charges := t.Effect("charge", kafsim.AtLeastOnce)
			startTask(t, false, charges.Do)
			t.Unleash()
			order(t, charges)
			t.Fatal(time.Now(), t.Consume("orders"))
		}))
	}
	before := runtime.NumGoroutine()
	var together [3]string
	var running sync.WaitGroup
	for seed := range together {
		running.Go(func() { together[seed] = try(seed) })
	}
	running.Wait()
	for seed, story := range together {
		assert.Equal(t, 10, strings.Count(story, "orders-")-strings.Count(story, "of orders-"), story)
		assert.Equal(t, try(seed), story)
	}
	assert.NotEqual(t, together[0], together[1])
	for start := time.Now(); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		require.Less(t, time.Since(start), time.Minute, "goroutines outlive their runs")
	}
}
