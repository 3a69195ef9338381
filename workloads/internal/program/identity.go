package program

import (
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client"
)

// Identify returns the identity of a record as it lies in a batch, if a program made it.
func Identify(r record.Record) history.RecordID {
	if len(r.Headers) == 0 {
		return history.NoRecord
	}
	return identityOf([]client.Header{{Key: r.Headers[0].Key, Value: r.Headers[0].Value}})
}
