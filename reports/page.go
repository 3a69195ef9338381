// Package reports turns results into text, pages and plots for people, and into
// JSON and captures for programs. Nothing in a report depends on wall time.
package reports

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Terminal writes reports as text for 100 columns.
type Terminal struct {
	Out    io.Writer
	Colour bool
	// Command is the words that start kafsim, for the lines that a user pastes.
	Command []string
}

const width = 100

// style is the parameters of an ANSI escape.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "36"
)

// page collects text. All of it passes through paint, which makes it printable.
type page struct {
	Terminal
	text strings.Builder
}

func (p *page) flush() error {
	_, err := io.WriteString(p.Out, p.text.String())
	return err
}

func (p *page) paint(s style, text string) {
	if text = Printable(text); p.Colour && s != plain && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	p.text.WriteString(text)
}

func (p *page) line(s style, text string) {
	p.paint(s, text)
	p.text.WriteByte('\n')
}

// gap starts a new paragraph.
func (p *page) gap() {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

func (p *page) heading(text string) {
	p.gap()
	p.line(bold, text)
}

// hang writes a label, and text wrapped to the right of it.
func (p *page) hang(s style, label, text string) {
	p.paint(s, label)
	p.wrap(columns(label), strings.Fields(Printable(text)))
}

// wrap writes words from the given column on, and breaks lines only between them.
func (p *page) wrap(indent int, words []string) {
	column := indent
	for i, word := range words {
		switch {
		case i == 0:
		case column+1+columns(word) > width:
			p.text.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			p.text.WriteByte(' ')
			column++
		}
		p.paint(plain, word)
		column += columns(word)
	}
	p.text.WriteByte('\n')
}

func label(name string) string { return fmt.Sprintf("  %-11s ", name) }

func (p *page) field(name, text string) { p.hang(faint, label(name), text) }

// items writes a field that is a list, unless it is empty.
func (p *page) items(name string, items []string) {
	if len(items) == 0 {
		return
	}
	for i := range items[:len(items)-1] {
		items[i] += ","
	}
	p.paint(faint, label(name))
	p.wrap(columns(label(name)), items)
}

// table aligns the columns of its rows, and wraps the last.
func (p *page) table(rows [][]string) {
	const cellWidthMax = 48
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(columns(cell), cellWidthMax))
		}
	}
	for _, row := range rows {
		start := "  "
		for i, cell := range row[:len(row)-1] {
			start += cell + strings.Repeat(" ", 2+max(0, widths[i]-columns(cell)))
		}
		if last := row[len(row)-1]; last != "" {
			p.hang(plain, start, last)
		} else {
			p.line(plain, strings.TrimRight(start, " "))
		}
	}
}

func columns(text string) int { return utf8.RuneCountInString(Printable(text)) }
