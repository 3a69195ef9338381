package expr

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest ends a message with the known name that is nearest to a wrong one, if any is near.
func Suggest(wrong string, known []string) (ending string) {
	const lengthMax = 100
	nearest := min(3, (len(wrong)+1)/2)
	for _, name := range known {
		if len(wrong) > lengthMax {
			break
		}
		if distance := levenshtein.ComputeDistance(strings.ToUpper(wrong), strings.ToUpper(name)); distance < nearest {
			if nearest, ending = distance, "; did you mean "+name+"?"; name != strings.ToUpper(name) {
				ending = "; did you mean `" + name + "`?"
			}
		}
	}
	return ending
}
