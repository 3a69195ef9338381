package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
)

// Calibrated is a profile that was fitted to real runs.
type Calibrated struct {
	Profile    hardware.Profile
	Parameters []string
	// Fitted are the cells that it was fitted to, and HeldOut those that judge it.
	Fitted, HeldOut []bench.Comparison
	// Path is where the profile was written.
	Path string
}

// Write saves the profile in a directory, and sets Path.
func (c *Calibrated) Write(directory string) error {
	content, err := c.Profile.YAML()
	if err != nil {
		return err
	}
	c.Path, err = writeFiles(directory, file{"hardware.yaml", func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	}})
	return err
}

// Calibrated sets the profile's predictions beside the real figures.
func (t Terminal) Calibrated(c *Calibrated) error {
	p := page{Terminal: t}
	p.heading("Fitted " + strings.Join(c.Parameters, ", "))
	p.comparisons("The cells that it was fitted to: real figures, and the prediction's error", c.Fitted)
	p.comparisons("The cells that were held out", c.HeldOut)
	p.gap()
	if c.Profile.Accuracy != nil {
		p.hang(plain, "", capital(accuracySentence(c.Profile.Accuracy)))
	} else {
		p.hang(plain, "", "The profile's error is not known, since a fit flatters its own cells. Give others with --check.")
	}
	if c.Path != "" {
		p.line(plain, "To predict with it:")
		p.line(cyan, "  "+commandLine(t.Command, c.Path, "bench", "--hardware"))
	}
	return p.flush()
}

var comparedMetrics = [...]bench.Metric{bench.RecordsPerSecond, bench.ProduceP50, bench.EndToEndP50, bench.RecordsPerBatch, bench.RequestsPerSecond}

func (p *page) comparisons(title string, comparisons []bench.Comparison) {
	if comparisons == nil {
		return
	}
	p.heading(title)
	table := figureTable{Above: []string{"", "records", "produce", "e2e", "per", "requests"}, Below: []string{"", "/s", "p50 ms", "p50 ms", "batch", "/s"}}
	for _, c := range comparisons {
		row := figureRow{Settings: []string{c.Label()}}
		for _, metric := range comparedMetrics {
			text := absent
			if share, ok := c.Miss(metric); ok {
				text = fmt.Sprintf("%s %+4.0f%%", significant(c.Measured.Figures[metric].Value), 100*share)
			}
			row.Figures = append(row.Figures, figureView{Text: text})
		}
		table.Rows = append(table.Rows, row)
	}
	p.figures(table)
}

// CalibratedJSON writes the profile, and each real cell with its prediction.
func CalibratedJSON(out io.Writer, c *Calibrated) error {
	type pair struct {
		HeldOut   bool        `json:"held_out"`
		Measured  *bench.Cell `json:"measured"`
		Predicted bench.Cell  `json:"predicted"`
	}
	var pairs []pair
	for i, comparisons := range [][]bench.Comparison{c.Fitted, c.HeldOut} {
		for _, each := range comparisons {
			pairs = append(pairs, pair{i > 0, each.Measured, bench.Cell{Settings: each.Measured.Settings, Rate: each.Measured.Rate, Figures: each.Predicted}})
		}
	}
	return JSON(out, struct {
		Format     int              `json:"format"`
		Path       string           `json:"path"`
		Profile    hardware.Profile `json:"profile"`
		Parameters []string         `json:"parameters"`
		Cells      []pair           `json:"cells"`
	}{1, c.Path, c.Profile, c.Parameters, pairs})
}
