package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/workloads/campaign"
)

// Suite is a sweep or a replay as continuous integration sees it: tests that pass or do not.
type Suite struct {
	name     string
	verdict  campaign.Verdict
	sentence string
	tests    []suiteTest
}

type suiteTest struct {
	name    string
	file    string // its case, if it has one
	verdict campaign.Verdict
	problem string
	detail  string
}

// SweepSuite has a test for each seed that did not pass, and one for all that did.
// The command is the words that start kafsim, and the arguments are those that run the sweep's scenario.
func SweepSuite(sweep *campaign.Sweep, command, arguments []string) Suite {
	s := Suite{name: sweep.Plan.Scenario.Name, verdict: sweep.Verdict(), sentence: sweepSentence(sweep)}
	others := slices.Concat(sweep.Failures, sweep.Inconclusive)
	for i, o := range others {
		seed := strconv.FormatUint(o.Seed, 10)
		// The case lies on the machine that built, so this is the line for one that has only the commit.
		again := "\nRun the seed again, from the same commit, with:\n  " + Printable(shellLine(slices.Concat(command, arguments, []string{"--seed", seed})...))
		test := suiteTest{"seed " + seed, o.Case, campaign.Fail, problem(o), detailOf(o, command) + again}
		if i >= len(sweep.Failures) {
			test.verdict = campaign.NoVerdict
		}
		s.tests = append(s.tests, test)
	}
	if sweep.Runs > len(others) {
		s.tests = append(s.tests, suiteTest{name: "passing seeds", verdict: campaign.Pass, detail: count(sweep.Runs-len(others), "seed") + " of " + seedRange(sweep)})
	}
	return s.endedBy(sweep.Interrupted)
}

// ReplaySuite has a test for each case.
func ReplaySuite(replay *campaign.Replay, command []string) Suite {
	s := Suite{name: "cases", verdict: replay.Verdict(), sentence: replaySentence(replay)}
	for _, r := range replay.Cases {
		test := suiteTest{r.Case.Path, r.Case.Path, campaign.NoVerdict, expectation(r), detailOf(r.Outcome, command)}
		switch r.Status {
		case campaign.Held:
			test.verdict, test.detail = campaign.Pass, traceNote(r)
		case campaign.Broken:
			test.verdict = campaign.Fail
		}
		s.tests = append(s.tests, test)
	}
	return s.endedBy(replay.Interrupted)
}

func (s Suite) endedBy(interruption bool) Suite {
	if interruption {
		s.tests = append(s.tests, suiteTest{name: "the rest", verdict: campaign.NoVerdict, problem: "interrupted"})
	}
	return s
}

func detailOf(o campaign.Outcome, command []string) string {
	var text strings.Builder
	p := page{Terminal: Terminal{Out: &text, Command: command}}
	if p.outcome(o); o.Case != "" {
		p.gap()
		p.replayLine("Replay it with:", o.Case)
	}
	_ = p.flush() // a builder takes everything
	return strings.TrimSpace(text.String())
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the suite to a file as JUnit XML. A run without a verdict is an error there.
func (s Suite) JUnit(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return writeNamed(path, s.encodeJUnit)
}

func (s Suite) encodeJUnit(out io.Writer) error {
	suite := junitSuite{Name: Printable(s.name), Tests: len(s.tests)}
	for _, test := range s.tests {
		c, told := junitCase{Class: "kafsim." + suite.Name, Name: Printable(test.name)}, &junitProblem{Printable(test.problem), test.detail}
		switch test.verdict {
		case campaign.Pass:
			c.Output = test.detail
		case campaign.Fail:
			c.Failure = told
			suite.Failures++
		default:
			c.Error = told
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, c)
	}
	content, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, content)
	}
	return err
}

// troubledMax is how many errors GitHub shows for a step.
const troubledMax = 10

func (s Suite) troubled() []suiteTest {
	tests := slices.DeleteFunc(slices.Clone(s.tests), func(test suiteTest) bool { return test.verdict == campaign.Pass })
	return tests[:min(len(tests), troubledMax)]
}

// Annotations writes a workflow command of GitHub Actions for each of the first tests that did not pass.
func (s Suite) Annotations(out io.Writer) error {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	for _, test := range s.troubled() {
		properties := "title=" + property.Replace(Printable(fmt.Sprintf("kafsim %s, %s: %s", s.name, test.name, test.problem)))
		if test.file != "" {
			properties = "file=" + property.Replace(Printable(test.file)) + "," + properties
		}
		if _, err := fmt.Fprintf(out, "::error %s::%s\n", properties, data.Replace(test.detail)); err != nil {
			return err
		}
	}
	return nil
}

// StepSummary writes the verdict and the first tests that did not pass as Markdown.
func (s Suite) StepSummary(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "### kafsim %s: %s\n\n%s\n\n", markdownText(s.name), s.verdict, markdownText(s.sentence))
	for _, test := range s.troubled() {
		fmt.Fprintf(&text, "**%s**: %s\n\n", markdownText(test.name), markdownText(test.problem))
		for line := range strings.Lines(test.detail + "\n") {
			text.WriteString("    " + line) // no text can end a block that is indented
		}
		text.WriteString("\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}
