package sim

// AssertionError is the panic of a failed Assert. The same seed raises it again.
type AssertionError struct{ Invariant string }

func (e AssertionError) Error() string { return "assertion failed: " + e.Invariant }

// Assert panics unless the invariant, stated as a sentence, holds. Assertions
// are always on. They guard the simulator's own logic, never its input.
func Assert(holds bool, invariant string) {
	if !holds {
		panic(AssertionError{invariant})
	}
}
