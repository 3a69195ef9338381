// Package script plays transcripts of requests against a cluster, and notes its answers.
// docs/fidelity.md describes the format.
package script

import (
	"os"
	"regexp"
	"strings"
)

const (
	titleMark   = "== "
	requestMark = "> "
	answerMark  = "< "
	// departureMark follows an answer that kafsim is known not to give, with its own.
	departureMark = "! "
	commentMark   = "#"
)

var departure = regexp.MustCompile("(?m)^" + answerMark + ".*\n(" + departureMark + "(.*))$")

// File is cases on one subject.
type File struct {
	Heading string // the comments before the first case
	Cases   []Case
}

// Case is a transcript that starts from nothing.
type Case struct {
	Title string
	Text  string // whole lines: steps, each followed by its answer, and comments
}

// InKafsim is the text with kafsim's own answers in place of those that it departs from.
func (c Case) InKafsim() string { return departure.ReplaceAllString(c.Text, answerMark+"$2\n$1") }

// ReadFile reads a file of cases.
func ReadFile(path string) (*File, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	sections := strings.Split("\n"+string(content), "\n"+titleMark)
	file := &File{Heading: strings.TrimSpace(sections[0])}
	for _, section := range sections[1:] {
		title, text, _ := strings.Cut(section, "\n")
		file.Cases = append(file.Cases, Case{title, strings.TrimSpace(text) + "\n"})
	}
	return file, nil
}

func (f *File) String() string {
	text := f.Heading + "\n"
	for _, c := range f.Cases {
		text += "\n" + titleMark + c.Title + "\n" + c.Text
	}
	return strings.TrimLeft(text, "\n")
}
