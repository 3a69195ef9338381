package trail

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// stepsOf makes a step of each letter, one a second.
func stepsOf(letters string) (steps []Step) {
	for i, letter := range letters {
		steps = append(steps, Step{Time: time.Duration(i) * time.Second, Text: string(letter)})
	}
	return steps
}

func TestFold(t *testing.T) {
	for letters, want := range map[string]string{
		"":          "",
		"aabab":     "aabab",
		"xaaay":     "xa(this happens 3 times, until 3.000s)y",
		"ababababa": "ab(these 2 steps happen 4 times, until 7.000s)a",
	} {
		got := ""
		for _, step := range fold(stepsOf(letters)) {
			if got += step.Text; step.Aside != "" {
				got += "(" + step.Aside + ")"
			}
		}
		assert.Equal(t, want, got)
	}
}

func TestShortenKeepsWhatIsGraveAndBothEnds(t *testing.T) {
	steps := stepsOf("abcdefghijk")
	steps[5].Tone, steps[1].minor = Grave, true
	var f follower
	var kept []string
	for _, step := range f.shorten(steps, 4) {
		kept = append(kept, step.Text)
	}
	assert.Equal(t, "[a f j k]", fmt.Sprint(kept))
	assert.Equal(t, 7, f.Omitted)
}
