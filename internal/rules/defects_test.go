package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/tools/go/packages"
)

// A search that knew the defect would prove nothing. Scenarios only check its name.
func TestOnlyNodesKnowOfDefects(t *testing.T) {
	var importers int
	for _, p := range load(t, packages.NeedName|packages.NeedImports, "./...") {
		if folder, _ := folderOf(p.PkgPath); p.Imports[module+"/internal/defect"] != nil {
			importers++
			assert.True(t, within(folder, "node", "workloads/scenario"), "%s imports the defects", folder)
		}
	}
	assert.Positive(t, importers)
}
