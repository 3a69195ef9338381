package reports

import (
	"io"
	"regexp"
	"text/template"
)

// markupPattern matches what could begin emphasis, a link, HTML, a cell, a mention or a formula.
var markupPattern = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#@$]|:/|www\\.")

func markdownText(text string) string {
	return markupPattern.ReplaceAllStringFunc(Printable(text), func(markup string) string {
		return markup[:len(markup)-1] + `\` + markup[len(markup)-1:]
	})
}

func (v *overviewView) markdown(out io.Writer) error {
	functions := template.FuncMap{"text": markdownText, "code": Printable, "number": number}
	summary, err := template.New("summary.md").Funcs(functions).ParseFS(templateFiles, "templates/summary.md")
	if err != nil {
		return err
	}
	return summary.Execute(out, v)
}
