package scenario

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/internal/defect"
)

// NoDefect is the override that takes a scenario's defect out.
const NoDefect = "none"

// DefectInfo describes a bug from Kafka's history that a scenario can bring back.
type DefectInfo struct {
	ID          string `json:"id"`
	Reference   string `json:"reference"`
	Description string `json:"description"`
}

// Defects lists them all.
func Defects() []DefectInfo {
	var infos []DefectInfo
	for _, info := range defect.List() {
		infos = append(infos, DefectInfo{string(info.ID), info.Reference, info.Description})
	}
	return infos
}

func checkDefect(id string) error {
	ids := []string{NoDefect}
	for _, info := range Defects() {
		ids = append(ids, info.ID)
	}
	if !slices.Contains(ids, id) {
		return fmt.Errorf("unknown defect %.80q%s", id, suggest(id, ids))
	}
	return nil
}

func chooseDefect(own, override string) (string, error) {
	if override != "" {
		if err := checkDefect(override); err != nil {
			return "", fmt.Errorf("--defect: %w", err)
		}
		own = override
	}
	if own == NoDefect {
		return "", nil
	}
	return own, nil
}
