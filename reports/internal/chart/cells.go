package chart

import (
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Point is one cell of a benchmark.
type Point struct {
	X, Milliseconds float64
	Label           string
}

// Group is points of one colour.
type Group struct {
	Name   string
	Colour Colour
	Points []Point
	// Joined draws a line through the points instead of dots.
	Joined bool
}

// Scatter shows latency, on a logarithmic axis, against another figure.
type Scatter struct {
	Unit string // of that figure
	// Groups lie one above another, the first on top, as do their labels.
	Groups []Group
}

// SVG returns an element for a page, which adds the title and the legend.
func (s Scatter) SVG() (string, error) {
	const shortest = 0.01 // zero has no logarithm
	p := newPlot(11)
	p.Add(rules())
	right, low, high := 1.0, math.Inf(1), shortest
	var names labels
	for _, group := range slices.Backward(s.Groups) {
		var (
			points plotter.XYs
			own    labels
		)
		for _, point := range group.Points {
			at := plotter.XY{X: point.X, Y: max(point.Milliseconds, shortest)}
			points, right, low, high = append(points, at), max(right, at.X), min(low, at.Y), max(high, at.Y)
			own = append(own, placedLabel{at, point.Label})
		}
		names = append(own, names...)
		if group.Joined {
			p.Add(&plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: palette[group.Colour], Width: 1.3}})
		} else {
			p.Add(&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: palette[group.Colour], Radius: 2.8, Shape: draw.CircleGlyph{}}})
		}
	}
	p.Add(names)
	p.X.Label.Text, p.X.Min, p.X.Max = s.Unit, 0, right*1.12
	p.Y.Scale, p.Y.Tick.Marker, p.Y.Min, p.Y.Max = plot.LogScale{}, plot.TickerFunc(fineLatencyTicks), min(low, high)/1.6, high*1.6
	return svgOf(p)
}

// fineLatencyTicks marks 1, 2 and 5 of each power of ten, or only the powers if there are many.
func fineLatencyTicks(low, high float64) (ticks []plot.Tick) {
	multiples := []float64{1, 2, 5}
	if high/low > 1000 {
		multiples = multiples[:1]
	}
	for power := math.Pow(10, math.Floor(math.Log10(low))); power <= high; power *= 10 {
		for _, multiple := range multiples {
			if value := multiple * power; value >= low && value <= high {
				ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', -1, 32) + "\u00a0ms\u00a0"})
			}
		}
	}
	return ticks
}

type placedLabel struct {
	plotter.XY
	text string
}

// labels stand beside their points. One that would cover an earlier one is left out.
type labels []placedLabel

func (l labels) Plot(canvas draw.Canvas, p *plot.Plot) {
	style := labelStyle(9, text.XLeft)
	x, y := p.Transforms(&canvas)
	taken := map[[2]int]bool{}
	for _, label := range l {
		const cellWidth, cellHeight = 14, 8
		at := vg.Point{X: x(label.X) + 5, Y: y(label.Y)}
		column, row := int(at.X/cellWidth), int(at.Y/cellHeight)
		if label.text == "" || taken[[2]int{column, row}] {
			continue
		}
		for i := range 9 {
			taken[[2]int{column - 1 + i/3, row - 1 + i%3}] = true
		}
		canvas.FillText(style, at, label.text)
	}
}

func labelStyle(size vg.Length, align text.XAlignment) text.Style {
	return text.Style{Color: palette[ink], Font: sans(size), XAlign: align, YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
}

// HeatMap shows a figure for each pair of values of two settings. The darker, the higher.
type HeatMap struct {
	ColumnName, RowName string
	Columns, Rows       []string
	// Values and Labels are by row and then by column. A value is NaN where there is none.
	Values [][]float64
	Labels [][]string
	// Low and High are the ends of the scale, which maps that stand side by side share.
	Low, High float64
}

// SVG returns an element for a page. Its text must be printable.
func (h HeatMap) SVG() (string, error) {
	const labelledMax = 10
	p := newPlot(11)
	p.Add(&plotter.HeatMap{GridXYZ: heatGrid(h.Values), Palette: blues{}, Min: h.Low, Max: max(h.High, h.Low*1.01+0.01)})
	if len(h.Columns) <= labelledMax && len(h.Rows) <= labelledMax {
		figures := &plotter.Labels{}
		for row, texts := range h.Labels {
			for column, label := range texts {
				figures.XYs = append(figures.XYs, plotter.XY{X: float64(column), Y: float64(row)})
				figures.Labels, figures.TextStyle = append(figures.Labels, label), append(figures.TextStyle, labelStyle(12, text.XCenter))
			}
		}
		p.Add(figures)
	}
	for axis, values := range map[*plot.Axis][]string{&p.X: h.Columns, &p.Y: h.Rows} {
		var ticks plot.ConstantTicks
		for i := 0; i < len(values); i += 1 + (len(values)-1)/labelledMax {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: values[i] + "\u00a0"})
		}
		axis.Tick.Marker, axis.Min, axis.Max = ticks, -0.5, float64(len(values))-0.5
	}
	p.X.Label.Text, p.Y.Label.Text = h.ColumnName, h.RowName
	return svgOf(p)
}

type heatGrid [][]float64

func (g heatGrid) Dims() (columns, rows int) { return len(g[0]), len(g) }
func (g heatGrid) Z(column, row int) float64 { return g[row][column] }
func (heatGrid) X(column int) float64        { return float64(column) }
func (heatGrid) Y(row int) float64           { return float64(row) }

// blues stay pale enough for a label to be read on them.
type blues struct{}

func (blues) Colors() (shades []color.Color) {
	for opacity := uint8(12); opacity <= 124; opacity += 4 {
		blue := palette[Blue]
		blue.A = opacity
		shades = append(shades, blue)
	}
	return shades
}
