package sim

import "slices"

// Switch turns a named behaviour on in all simulated software, until off is
// called. Switches of one name nest. The simulator gives the names no meaning.
func (w *World) Switch(name string) (off func()) {
	w.switches = append(w.switches, name)
	on := true
	return func() {
		if on {
			i := slices.Index(w.switches, name)
			on, w.switches = false, slices.Delete(w.switches, i, i+1)
		}
	}
}

// Switched reports whether a behaviour is on. It costs next to nothing while none is.
func (w *World) Switched(name string) bool { return slices.Contains(w.switches, name) }

// Count notes that something of that name has happened once more. It changes nothing in the run.
func (w *World) Count(name string) { w.counts[name]++ }

// Counted is how often Count has been called with the name.
func (w *World) Counted(name string) int { return w.counts[name] }
