package reports

import (
	"bufio"
	"bytes"
	"embed"
	"errors"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2/maybe"

	"github.com/kafsim/kafsim/reports/internal/journal"
)

const pageName = "report.html"

//go:embed templates
var templateFiles embed.FS

var pageTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"number": number, "count": count, "capital": capital, "instant": journal.Instant,
		"gloss": gloss, "terms": func() []term { return terms },
	}).ParseFS(templateFiles, "templates/*.html", "templates/*.css"))
})

// file is one file of a report.
type file struct {
	name  string
	write func(io.Writer) error
}

// pageFile renders a template. What could hide from a reader is spelled out, as on a terminal.
func pageFile[View any](name, templateName string, view View) file {
	return file{name, func(out io.Writer) error {
		var page strings.Builder
		if err := pageTemplates().ExecuteTemplate(&page, templateName, view); err != nil {
			return err
		}
		lines := bufio.NewWriter(out)
		for line := range strings.SplitSeq(strings.ReplaceAll(page.String(), "\t", "    "), "\n") {
			_, _ = lines.WriteString(Printable(line) + "\n") // Flush returns the first error
		}
		return lines.Flush()
	}}
}

// writeFiles writes each file whole or not at all, and returns the path of the first.
func writeFiles(directory string, files ...file) (string, error) {
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return "", err
	}
	failures := make([]error, len(files))
	var writers sync.WaitGroup
	for i, f := range files {
		writers.Go(func() {
			var content bytes.Buffer
			if failures[i] = f.write(&content); failures[i] == nil {
				failures[i] = maybe.WriteFile(filepath.Join(directory, f.name), content.Bytes(), 0o666)
			}
		})
	}
	writers.Wait()
	if err := errors.Join(failures...); err != nil {
		return "", err
	}
	return filepath.Join(directory, files[0].name), nil
}
