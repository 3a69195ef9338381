package kafsim_test

import (
	"context"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim"
)

// calmly runs one seed without drawn faults, and with the one write that a pass needs.
func calmly(t *testing.T, test func(*kafsim.T)) {
	t.Parallel()
	require.NoError(t, kafsim.Try(t, brief("none"), 1, func(t *kafsim.T) {
		t.Produce("orders", nil, nil)
		test(t)
	}))
}

func TestACrashedInstanceReachesNothing(t *testing.T) {
	calmly(t, func(t *kafsim.T) {
		charges, errs := t.Effect("charge", kafsim.AtMostOnce), make(chan []error, 1)
		t.Start("billing", func(ctx context.Context, p *kafsim.Process) error {
			if p.Name() != "billing" {
				return charges.Do(p, "new")
			}
			conn, err := p.Dial("tcp", p.Brokers()[0])
			require.NoError(t, err)
			_, read := conn.Read(make([]byte, 1))
			<-ctx.Done()
			_, written := conn.Write([]byte("late"))
			_, dialled := p.Dial("tcp", p.Brokers()[0])
			errs <- []error{read, written, dialled, charges.Do(p, "old"), p.Outside(func() { t.Error("the dead got outside") })}
			panic("which nobody hears")
		})
		time.Sleep(time.Second)
		t.Inject(kafsim.Fault{Kind: "crash", Target: "billing", For: time.Second})
		for _, err := range <-errs {
			assert.ErrorIs(t, err, kafsim.ErrCrashed)
		}
		t.Await("the next instance has charged", func() bool { return charges.Count("new") == 1 })
		assert.Zero(t, charges.Count("old"))
	})
}

func TestAZombieActsOnlyOnceItWakes(t *testing.T) {
	calmly(t, func(t *kafsim.T) {
		beats := t.Effect("beat", kafsim.AtLeastOnce)
		t.Start("billing", func(ctx context.Context, p *kafsim.Process) (err error) {
			for ; err == nil && ctx.Err() == nil; time.Sleep(time.Second) {
				err = beats.Do(p, p.Name())
			}
			return err
		})
		time.Sleep(1500 * time.Millisecond)
		t.Inject(kafsim.Fault{Kind: "zombie", Target: "billing", For: 5 * time.Second})
		time.Sleep(4500 * time.Millisecond)
		assert.Equal(t, []int{2, 5}, []int{beats.Count("billing"), beats.Count("billing#2")})
		time.Sleep(20 * time.Second)
		assert.Equal(t, 12, beats.Count("billing"))
	})
}

func TestConnectionsFailAsSocketsDo(t *testing.T) {
	calmly(t, func(t *kafsim.T) {
		dial := func() net.Conn {
			conn, err := t.Dial("tcp", "node-1:9092")
			require.NoError(t, err)
			return conn
		}
		read := func(conn net.Conn) error {
			_, err := conn.Read(make([]byte, 1))
			return err
		}
		conn, start := dial(), time.Now()
		require.NoError(t, conn.SetReadDeadline(start.Add(time.Second)))
		assert.True(t, os.IsTimeout(read(conn)))
		assert.Equal(t, time.Second, time.Since(start))

		require.NoError(t, conn.SetDeadline(time.Time{}))
		time.AfterFunc(time.Second, func() { assert.NoError(t, conn.Close()) })
		assert.ErrorIs(t, read(conn), net.ErrClosed)

		conn = dial()
		_, err := conn.Write([]byte("not Kafka's protocol"))
		require.NoError(t, err)
		assert.Equal(t, io.EOF, read(conn))

		conn = dial()
		t.Inject(kafsim.Fault{Kind: "reset", Target: "client"})
		assert.ErrorIs(t, read(conn), syscall.ECONNRESET)
		_, err = conn.Write([]byte{0})
		assert.ErrorIs(t, err, syscall.EPIPE)

		conn = dial()
		t.Inject(kafsim.Fault{Kind: "isolate", Target: "client", For: time.Minute})
		require.NoError(t, conn.SetWriteDeadline(time.Now().Add(time.Second)))
		for err = nil; err == nil; {
			_, err = conn.Write(make([]byte, 100<<10))
		}
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = t.DialContext(ctx, "tcp", "node-1:9092")
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		_, err = t.Dial("tcp", "no-such-machine:9092")
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	})
}
