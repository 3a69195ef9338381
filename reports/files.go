package reports

import (
	"bufio"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/kafsim/kafsim/reports/internal/journal"
)

const pageName = "report.html"

//go:embed templates
var templateFiles embed.FS

var pageTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"number": number, "count": count, "capital": capital, "instant": journal.Instant,
		"gloss": gloss, "unbroken": unbroken, "breakable": breakable, "terms": func() []term { return terms },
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
		for line := range strings.SplitSeq(strings.ReplaceAll(page.String(), "\t", "    "), "\n") {
			if _, err := io.WriteString(out, Printable(line)+"\n"); err != nil {
				return err
			}
		}
		return nil
	}}
}

// writeFiles writes the files side by side, and returns the path of the first.
func writeFiles(directory string, files ...file) (string, error) {
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return "", err
	}
	failures := make([]error, len(files))
	var writers sync.WaitGroup
	for i, f := range files {
		writers.Go(func() { failures[i] = writeWhole(filepath.Join(directory, f.name), f.write) })
	}
	writers.Wait()
	if err := cmp.Or(failures...); err != nil {
		return "", err
	}
	return filepath.Join(directory, files[0].name), nil
}

// writeWhole writes a file whole or not at all, without holding it in memory.
func writeWhole(target string, write func(io.Writer) error) error {
	partial := fmt.Sprintf("%s.%d.partial", target, os.Getpid())
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = fill(file, write); err == nil {
		err = os.Rename(partial, target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return nil
}

// writeNamed writes to a path that the user named. That may be a pipe, a device or
// a link such as /dev/stdout, which is written to and must never be replaced.
func writeNamed(target string, write func(io.Writer) error) error {
	if info, err := os.Lstat(target); err != nil || info.Mode().IsRegular() {
		return writeWhole(target, write)
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	return fill(file, write)
}

// fill writes a file and closes it.
func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 1<<16)
	return cmp.Or(write(buffered), buffered.Flush(), file.Close())
}
