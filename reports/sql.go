package reports

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kafsim/kafsim/node/ksql"
)

const (
	// rowsHeldMax is how many rows of a pull query wait to be aligned together.
	rowsHeldMax = 1000
	// pushColumnWidth is the least of a push query's columns, whose rows cannot wait.
	pushColumnWidth = 13
	sqlColumnMax    = 60
)

// Answers writes what KSQL replies: rows as aligned text or as JSON, and warnings to Notes.
type Answers struct {
	Rows, Notes Terminal
	// JSON writes each row as an object on a line, and everything else to Notes.
	JSON bool

	names  []string
	push   bool
	widths []int
	held   []heldRow
}

type heldRow struct {
	style style
	cells []string
}

// Take writes a reply, or holds it back until Flush.
func (a *Answers) Take(reply ksql.Reply) error {
	switch {
	case reply.Row != nil:
		return a.row(reply.Row, false)
	case reply.Deleted != nil:
		return a.row(reply.Deleted, true)
	case reply.Warning != "":
		p := page{Terminal: a.Notes}
		p.paint(yellow, "warning: ")
		p.line(plain, reply.Warning)
		return p.flush()
	}
	if err := a.Flush(); err != nil {
		return err
	}
	if reply.Columns != nil {
		return a.begin(reply.Columns, reply.Push)
	}
	p := page{Terminal: a.Rows}
	if a.JSON {
		p.Terminal = a.Notes
	}
	if reply.Message != "" {
		p.line(plain, reply.Message)
	}
	return p.flush()
}

func (a *Answers) begin(names []string, push bool) error {
	a.names, a.push, a.widths = names, push, nil
	if a.JSON {
		return nil
	}
	return a.hold(bold, names)
}

func (a *Answers) row(cells []json.RawMessage, deleted bool) error {
	if len(cells) != len(a.names) {
		return fmt.Errorf("the server sent a row of %d cells for %d columns", len(cells), len(a.names))
	}
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if texts[i] = string(cell); a.JSON {
			name, _ := json.Marshal(a.names[i]) // a string always can be
			texts[i] = string(name) + ":" + texts[i]
		} else if strings.HasPrefix(texts[i], `"`) {
			_ = json.Unmarshal(cell, &texts[i]) // it was decoded as JSON already
		}
	}
	switch object := "{" + strings.Join(texts, ",") + "}"; {
	case a.JSON && deleted:
		_, err := fmt.Fprintf(a.Rows.Out, "{\"deleted\":%s}\n", object)
		return err
	case a.JSON:
		_, err := fmt.Fprintln(a.Rows.Out, object)
		return err
	case deleted:
		return a.hold(faint, append(texts, "(deleted)"))
	}
	return a.hold(plain, texts)
}

func (a *Answers) hold(s style, cells []string) error {
	for i, cell := range cells {
		if i == len(a.widths) {
			a.widths = append(a.widths, 0)
		}
		if a.widths[i] = max(a.widths[i], min(columns(cell), sqlColumnMax)); a.push {
			a.widths[i] = max(a.widths[i], pushColumnWidth)
		}
	}
	if a.held = append(a.held, heldRow{s, cells}); a.push || len(a.held) == rowsHeldMax {
		return a.Flush()
	}
	return nil
}

// Flush writes the rows that have been held back.
func (a *Answers) Flush() error {
	p := page{Terminal: a.Rows}
	for _, row := range a.held {
		var line strings.Builder
		for i, cell := range row.cells {
			if line.WriteString(cell); i < len(row.cells)-1 {
				line.WriteString(strings.Repeat(" ", 2+max(0, a.widths[i]-columns(cell))))
			}
		}
		p.line(row.style, line.String())
	}
	a.held = nil
	return p.flush()
}

// Excerpt shows the line of a text that a refusal is about, and points at the column.
func (t Terminal) Excerpt(text string, refusal *ksql.Error) error {
	const reach = 70 // characters to each side
	lines := strings.Split(text, "\n")
	if refusal.Line < 1 || refusal.Line > len(lines) {
		return nil
	}
	line := []rune(strings.ReplaceAll(lines[refusal.Line-1], "\t", " "))
	at := min(max(refusal.Column-1, 0), len(line))
	before, p := string(line[max(at-reach, 0):at]), page{Terminal: t}
	if at > reach {
		before = "..." + before
	}
	p.line(plain, "  "+before+string(line[at:min(at+reach, len(line))]))
	p.line(red, strings.Repeat(" ", 2+columns(before))+"^")
	return p.flush()
}
