package journal

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/event"
)

func ofZooKeeper(e event.Event) string {
	switch e := e.(type) {
	case event.EnsembleElected:
		return fmt.Sprintf("becomes ZooKeeper's leader in term %d", e.Term)
	case event.SessionEnded:
		verb := "closes"
		if e.Expired {
			verb = "expires"
		}
		return fmt.Sprintf("%s ZooKeeper session %d", verb, e.Session) + when(e.Broker != event.NoLeader, ", which is "+Node(e.Broker)+"'s")
	case event.ZnodeWriteSent:
		// What a write is for comes after its checks.
		first := e.Operations[max(0, slices.IndexFunc(e.Operations, func(o event.ZnodeOperation) bool { return o.Action != event.ZnodeCheck }))]
		return fmt.Sprintf("sends ZooKeeper write %d: %s %s", e.Number, first.Action, first.Path) +
			when(len(e.Operations) > 1, fmt.Sprintf(", among %d operations", len(e.Operations)))
	case event.ZnodeWriteAnswered:
		if e.Refusal != "" {
			return fmt.Sprintf("is told that ZooKeeper refused write %d: %s", e.Number, e.Refusal)
		}
		return fmt.Sprintf("is told that ZooKeeper applied write %d, as zxid %d", e.Number, e.Zxid)
	case event.ControllerWrote:
		return fmt.Sprintf("stores its first decision as the controller of epoch %d", e.Epoch)
	case event.ControllerObeyed:
		return fmt.Sprintf("takes %s for the controller, in epoch %d", Node(e.Controller), e.Epoch)
	case event.ControllerRefused:
		return fmt.Sprintf("refuses %s as the controller of epoch %d, knowing of epoch %d", Node(e.Controller), e.Epoch, e.Known)
	case event.ControllerFenced:
		return fmt.Sprintf("is fenced as the controller of epoch %d: %s", e.Epoch, e.By)
	}
	return ""
}
