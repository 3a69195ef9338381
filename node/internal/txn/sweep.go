package txn

import "time"

// schedule visits every id at the next multiple of the interval, and again for
// as long as a visit asks for it. That is Kafka's periodic task, without a timer
// while there is nothing to do.
func (s *Shard) schedule(due *bool, interval time.Duration, visit func(*entry) (again bool)) {
	if *due {
		return
	}
	*due = true
	elapsed := time.Duration(s.host.WallMillis()%interval.Milliseconds()) * time.Millisecond
	s.after(interval-elapsed, func() {
		*due = false
		for _, id := range s.IDs() {
			if visit(s.entries[id]) {
				s.schedule(due, interval, visit)
			}
		}
	})
}

func (s *Shard) abortIfTimedOut(e *entry) (again bool) {
	if e.state.Phase != Ongoing {
		return false
	}
	if !e.writing && s.host.WallMillis() > e.state.StartedAt+int64(e.state.TimeoutMillis) {
		s.fence(e, Origin{}, nil)
	}
	return true
}

func (s *Shard) expireIfUnused(e *entry) (again bool) {
	idle := !e.busy() && e.state.Phase != Ongoing
	if idle && s.host.WallMillis()-e.state.UpdatedAt >= s.settings.IDExpiration.Milliseconds() {
		s.write(&change{entry: e})
		return false
	}
	return true
}
