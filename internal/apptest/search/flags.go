package search

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/internal/apptest"
)

const (
	flagPrefix = "kafsim."
	// commandVariable holds the shell words that start `kafsim test`, if that has started this program.
	commandVariable = "KAFSIM_COMMAND"
	usualSeeds      = 20
	seedsMax        = 1 << 30
)

// Flags steer every search of a test binary.
type Flags struct {
	Seed     *uint64 // nil unless given
	Seeds    int
	Case     string
	Jobs     int
	Shrink   bool
	Twice    bool
	Watchdog time.Duration
	Out      string

	mistake error // in the environment
}

// NewFlags declares -kafsim.seed and the others. KAFSIM_SEED and so on give their defaults.
func NewFlags(set *flag.FlagSet) *Flags {
	f, own := new(Flags), flag.NewFlagSet("", flag.ContinueOnError)
	own.Func("seed", "begin at seed `N`; without -kafsim.seeds, run only that one", func(text string) error {
		seed, err := strconv.ParseUint(text, 10, 64)
		f.Seed = &seed
		return err
	})
	own.IntVar(&f.Seeds, "seeds", 0, "run `COUNT` seeds of each test")
	own.StringVar(&f.Case, "case", "", "replay only the case in `FILE`")
	own.IntVar(&f.Jobs, "jobs", runtime.GOMAXPROCS(0), "under kafsim test, run `COUNT` seeds at once")
	own.BoolVar(&f.Shrink, "shrink", true, "make a failure smaller before saving it")
	own.BoolVar(&f.Twice, "twice", false, "run each seed twice, and fail if the runs differ")
	own.DurationVar(&f.Watchdog, "watchdog", 30*time.Second, "fail a run whose virtual time stands still for this long")
	own.StringVar(&f.Out, "out", "kafsim-out", "write reports below `DIR`")
	own.VisitAll(func(declared *flag.Flag) {
		set.Var(declared.Value, flagPrefix+declared.Name, declared.Usage)
		variable := "KAFSIM_" + strings.ToUpper(declared.Name)
		if text := os.Getenv(variable); text != "" && declared.Value.Set(text) != nil {
			f.mistake = fmt.Errorf("%s=%.40q is not a valid value of -%s%s", variable, text, flagPrefix, declared.Name)
		}
	})
	return f
}

// Check says what is wrong with the flags, if anything.
func (f *Flags) Check() error {
	switch {
	case f.mistake != nil:
		return f.mistake
	case os.Getenv(commandVariable) != "" && !apptest.HasOverlay():
		return errors.New("`kafsim test` did not build this test with an overlay that fits: use the same version of kafsim for the command and in go.mod")
	case f.Seeds < 0 || f.Seeds > seedsMax:
		return fmt.Errorf("-kafsim.seeds must be from 1 to %d", seedsMax)
	case f.Seed != nil && *f.Seed > math.MaxUint64-uint64(max(f.Seeds-1, 0)):
		return errors.New("-kafsim.seeds goes past the last seed")
	case f.Jobs < 1:
		return errors.New("-kafsim.jobs must be at least 1")
	case f.Watchdog < 100*time.Millisecond:
		return errors.New("-kafsim.watchdog must be at least 100ms")
	case f.Case != "" && (f.Seed != nil || f.Seeds != 0):
		return errors.New("a case has its own seed, so -kafsim.case takes neither -kafsim.seed nor -kafsim.seeds")
	}
	return nil
}

func (f *Flags) seedRange(ofTest int) (first uint64, count int) {
	switch {
	case f.Case != "":
		return 0, 0
	case f.Seed != nil:
		return *f.Seed, max(f.Seeds, 1)
	}
	return 1, cmp.Or(f.Seeds, ofTest, usualSeeds)
}
