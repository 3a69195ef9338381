package rules

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/tools/go/packages"
)

// layers go from top to bottom, and imports point down only. The shared
// internal packages speak Kafka's protocol over the devices, so they lie above those.
// Two lie higher: the root package's machinery, and the tap that it shares with package live.
var layers = [][]string{
	{"cmd"}, {"."}, {"internal/apptest"}, {"reports"}, {"workloads"}, {"internal/tap"}, {"checker"}, {"node"}, {"internal"}, {"netsim", "disk"}, {"sim"},
}

func layerOf(folder string) (depth int, top string) {
	for depth, tops := range layers {
		if i := slices.IndexFunc(tops, func(top string) bool { return within(folder, top) }); i >= 0 {
			return depth, tops[i]
		}
	}
	return -1, ""
}

// objection says why a folder may not import a path, if it may not.
func objection(folder, path string) string {
	depth, top := layerOf(folder)
	target, ours := folderOf(path)
	targetDepth, targetTop := layerOf(target)
	switch {
	case depth < 0:
		return "the folder is in no layer"
	case within(folder, "sim", "netsim", "disk") && within(path, "github.com/twmb/franz-go"):
		return "devices know nothing of Kafka"
	case !ours:
		return ""
	case folder == "node/event":
		return "events are plain structs, so that the checker shares no logic with the brokers"
	case top == targetTop:
		return ""
	case top == "checker" && target != "node/event":
		return "the checker imports nothing of ours but node/event"
	case targetDepth <= depth:
		return "imports point down only"
	}
	return ""
}

func TestModuleKeepsToItsLayers(t *testing.T) {
	for _, p := range load(t, packages.NeedName|packages.NeedImports|packages.NeedSyntax, "./...") {
		folder, _ := folderOf(p.PkgPath)
		for path := range p.Imports {
			assert.Empty(t, objection(folder, path), "%s imports %s", folder, path)
		}
	}
}

func TestLayeringRejectsAndAccepts(t *testing.T) {
	for _, sample := range []struct{ folder, path, objection string }{
		{"cmd/kafsim", module + "/reports", ""},
		{"reports", module, "point down"},
		{"workloads/campaign", module + "/reports", "point down"},
		{"workloads/campaign", module + "/workloads", ""},
		{"node/client", module + "/checker/history", "point down"},
		{"node/client", module + "/internal/wire", ""},
		{"node/event", module + "/node/config", "plain structs"},
		{"checker/linear", module + "/node/event", ""},
		{"checker", module + "/node/config", "but node/event"},
		{"checker", module + "/internal/record", "but node/event"},
		{"internal/wire", module + "/netsim", ""},
		{"internal/wire", module + "/node/config", "point down"},
		{"netsim", module + "/internal/wire", "point down"},
		{"netsim", module + "/disk", "point down"},
		{"disk", "github.com/twmb/franz-go/pkg/kmsg", "nothing of Kafka"},
		{"sim", module + "/netsim", "point down"},
		{"utilities", "fmt", "no layer"},
	} {
		got := objection(sample.folder, sample.path)
		assert.Contains(t, got, sample.objection, sample)
		assert.Equal(t, sample.objection == "", got == "", sample)
	}
}
