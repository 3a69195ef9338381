package transfer

import (
	"fmt"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
)

// Anomaly is one broken promise about one record.
type Anomaly struct {
	Kind        checker.Kind
	Route       string
	Origin      Place // zero for an InventedCopy
	Fingerprint uint64
	// Others are the record's copies. A ReorderedCopy adds the origin of the record that
	// overtook it, and an UnsafeTranslation both offsets of the translation.
	Others   []Place
	PassedBy *Note         // the first stored offset that passed the record, if one did
	Group    string        // of an UnsafeTranslation
	Time     time.Duration // the deadline of a Stuck, or the acknowledgement of a LostWithSite
}

// String describes the anomaly in one sentence.
func (a Anomaly) String() string {
	at := a.Time.Round(time.Millisecond)
	switch a.Kind {
	case checker.MissingCopy:
		return fmt.Sprintf("The record at %v never came through %s.", a.Origin, a.Route)
	case checker.RepeatedCopy:
		places := make([]string, len(a.Others))
		for i, place := range a.Others {
			places[i] = place.String()
		}
		return fmt.Sprintf("The record at %v came through %s %d times: %s.", a.Origin, a.Route, len(places), strings.Join(places, "; "))
	case checker.ReorderedCopy:
		return fmt.Sprintf("The record at %v first arrived at %v, behind the later one from %v.", a.Origin, a.Others[0], a.Others[1])
	case checker.InventedCopy:
		return fmt.Sprintf("The record at %v is nothing that %s had to copy.", a.Others[0], a.Route)
	case checker.EarlyOffset:
		return fmt.Sprintf("At %v %s stored an offset that covers %v, although no copy of the record at %v had been acknowledged.",
			a.PassedBy.Time.Round(time.Millisecond), a.PassedBy.By, a.PassedBy.Place, a.Origin)
	case checker.UnsafeTranslation:
		return fmt.Sprintf("A checkpoint takes group %s from %v to %v, but the last copy of the unread record at %v lies at %v.", a.Group, a.Others[1], a.Others[2], a.Origin, a.Others[0])
	case checker.MirrorLoop:
		return fmt.Sprintf("The record at %v came back to %v.", a.Origin, a.Others[0])
	case checker.LostWithSite:
		return fmt.Sprintf("The record at %v was acknowledged at %v, but %s had not copied it when its site was lost.", a.Origin, at, a.Route)
	case checker.NeverProcessed:
		return fmt.Sprintf("The group had not processed the record at %v when it moved, and passed over its copy at %v.", a.Origin, a.Others[0])
	}
	if a.Origin == (Place{}) {
		return fmt.Sprintf("By %v the work of %s was not done, although the faults had ended.", at, a.Route)
	}
	return fmt.Sprintf("By %v %s had not copied the record at %v, although the faults had ended.", at, a.Route, a.Origin)
}
