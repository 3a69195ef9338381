package reports

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/workloads/bench"
)

const absent = "-"

// figureColumn is a metric under a heading of two lines.
type figureColumn struct {
	above, below string
	metric       bench.Metric
	write        func(bench.Figure) string
}

func plainFigure(f bench.Figure) string { return significant(f.Value) }

func wholeFigure(f bench.Figure) string { return number(int(f.Value + 0.5)) }

func megabytes(f bench.Figure) string { return significant(f.Value / 1e6) }

// spread is half the range of the runs, in percent of the figure.
func spread(f bench.Figure) string {
	if f.Value == 0 {
		return absent
	}
	return fmt.Sprintf("±%.0f%%", 50*(f.High-f.Low)/f.Value)
}

// The first table has the price and the risk, and the second the rest.
var figureColumns = [...][]figureColumn{{
	{"records", "/s", bench.RecordsPerSecond, wholeFigure},
	{"produce", "p50 ms", bench.ProduceP50, plainFigure},
	{"", "p99", bench.ProduceP99, plainFigure},
	{"e2e", "p50 ms", bench.EndToEndP50, plainFigure},
	{"", "p99", bench.EndToEndP99, plainFigure},
	{"per", "batch", bench.RecordsPerBatch, plainFigure},
	{"", "lost", bench.Lost, wholeFigure},
	{"", "twice", bench.Duplicated, wholeFigure},
	{"out of", "order", bench.Reordered, wholeFigure},
	{"unavail", "s/run", bench.Unavailable, plainFigure},
}, {
	{"", "MB/s", bench.MegabytesPerSecond, plainFigure},
	{"produce", "p99.9", bench.ProduceP999, plainFigure},
	{"e2e", "p99.9", bench.EndToEndP999, plainFigure},
	{"batch", "bytes", bench.BytesPerBatch, wholeFigure},
	{"requests", "/s", bench.RequestsPerSecond, wholeFigure},
	{"compr.", "ratio", bench.CompressionRatio, plainFigure},
	{"network", "MB/s", bench.NetworkBytes, megabytes},
	{"across", "racks", bench.CrossRackBytes, megabytes},
}}

// spreadColumns end the second table, if there were several runs.
var spreadColumns = []figureColumn{
	{"spread", "rate", bench.RecordsPerSecond, spread},
	{"e2e", "p50", bench.EndToEndP50, spread},
	{"", "p99", bench.EndToEndP99, spread},
}

// figureTable has a heading of two lines.
type figureTable struct {
	Above, Below []string
	Rows         []figureRow
}

type figureRow struct {
	Settings []string // the row's number first
	Figures  []figureView
	// Reason stands in for the figures.
	Reason      string
	Recommended bool
}

type figureView struct {
	Text, Range string
	Harmful     bool
}

// Texts is the row's settings and figures.
func (r figureRow) Texts() []string {
	texts := slices.Clone(r.Settings)
	for _, figure := range r.Figures {
		texts = append(texts, figure.Text)
	}
	return texts
}

// benchTables leaves out the columns that no cell has. Only the first table repeats the settings.
func benchTables(r *bench.Result) (tables []figureTable) {
	for n, all := range figureColumns {
		table, grid := figureTable{Above: []string{""}, Below: []string{"#"}}, r.Grid
		if n > 0 {
			grid = nil
		}
		if n > 0 && r.Seeds > 1 {
			all = slices.Concat(all, spreadColumns)
		}
		for _, axis := range grid {
			middle := strings.LastIndexByte(axis.Name[:len(axis.Name)*2/3+1], '.') + 1
			table.Above, table.Below = append(table.Above, axis.Name[:middle]), append(table.Below, axis.Name[middle:])
		}
		shown := slices.DeleteFunc(slices.Clone(all), func(column figureColumn) bool {
			return !slices.ContainsFunc(r.Cells, func(c bench.Cell) bool { _, ok := c.Figures[column.metric]; return ok })
		})
		for _, column := range shown {
			table.Above, table.Below = append(table.Above, column.above), append(table.Below, column.below)
		}
		for i := range r.Cells {
			if row := rowOf(r, i, grid, shown); n == 0 || row.Reason == "" {
				table.Rows = append(table.Rows, row)
			}
		}
		if table.Rows != nil {
			tables = append(tables, table)
		}
	}
	return tables
}

func rowOf(r *bench.Result, index int, grid bench.Grid, shown []figureColumn) figureRow {
	cell := &r.Cells[index]
	row := figureRow{Settings: []string{strconv.Itoa(index + 1)}, Reason: cell.Reason, Recommended: r.Recommendation != nil && r.Recommendation.Cell == index}
	for _, axis := range grid {
		row.Settings = append(row.Settings, cell.Settings[axis.Name])
	}
	if cell.Reason != "" {
		return row
	}
	for _, column := range shown {
		view := figureView{Text: absent}
		if figure, ok := cell.Figures[column.metric]; ok {
			view.Text, view.Range = column.write(figure), fmt.Sprintf("%s: %s to %s in one run", column.metric, significant(figure.Low), significant(figure.High))
			view.Harmful = figure.Value > 0 && slices.Contains([]bench.Metric{bench.Lost, bench.Duplicated, bench.Reordered}, column.metric)
		}
		row.Figures = append(row.Figures, view)
	}
	return row
}

// BenchCSV writes a row for each cell, with every metric and its range.
func BenchCSV(out io.Writer, r *bench.Result) error {
	var head []string
	for _, axis := range r.Grid {
		head = append(head, axis.Name)
	}
	head = append(head, "offered_rate", "source")
	for _, suffix := range []string{"", "_low", "_high"} {
		for _, metric := range bench.Metrics() {
			head = append(head, string(metric)+suffix)
		}
	}
	rows, source := [][]string{append(head, "overloaded", "reason", "notes")}, "measured"
	if r.Predicted {
		source = "predicted"
	}
	for _, cell := range r.Cells {
		var row []string
		for _, axis := range r.Grid {
			row = append(row, inert(cell.Settings[axis.Name]))
		}
		row = append(row, cell.Rate.String(), source)
		for part := range 3 {
			for _, metric := range bench.Metrics() {
				text := ""
				if f, ok := cell.Figures[metric]; ok {
					text = strconv.FormatFloat([]float64{f.Value, f.Low, f.High}[part], 'f', -1, 64)
				}
				row = append(row, text)
			}
		}
		rows = append(rows, append(row, strconv.FormatBool(cell.Overloaded), inert(cell.Reason), inert(strings.Join(cell.Notes, ". "))))
	}
	return csv.NewWriter(out).WriteAll(rows)
}

var (
	integerPattern = regexp.MustCompile(`^-?\d+$`)
	// formulaPattern matches at a semicolon too, where some locales begin a new cell.
	formulaPattern = regexp.MustCompile(`(^|;)([\s"]*[-=+@])`)
)

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	if integerPattern.MatchString(text) {
		return text
	}
	return formulaPattern.ReplaceAllString(Printable(text), "$1'$2")
}
