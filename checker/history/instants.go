package history

// Instants counts the instants taken so far, so it is the Order of the latest.
func (r *Recorder) Instants() int64 { return r.order }
