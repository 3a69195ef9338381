package history

import "time"

// Fault is one fault that struck during a run. Checkers ignore it; a stored
// history keeps it for its readers and for plots.
type Fault struct {
	Kind   string // such as "crash" or "partition"
	Target string // whom it struck, in words
	Start  time.Duration
	End    time.Duration // Start if it took no time, and Never if it was not healed
}

// AddSend appends a send and its content to a history that is being read from a file.
func (h *History) AddSend(send Send, content Content) {
	if send.content = 0; content != (Content{}) {
		h.Contents = append(h.Contents, content)
		send.content = int32(len(h.Contents))
	}
	h.Sends = append(reserve(h.Sends, 1), send)
}
