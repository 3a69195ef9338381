package chart

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Colour is the name of a CSS variable of the page, so that a chart follows its light or dark theme.
type Colour string

// The colours of series.
const (
	Blue   Colour = "blue"
	Amber  Colour = "amber"
	Red    Colour = "red"
	Green  Colour = "green"
	Violet Colour = "violet"

	ink   Colour = "muted"
	rule  Colour = "rule"
	shade Colour = "shade"
)

// palette has the colours on white, for images.
var palette = map[Colour]color.NRGBA{
	Blue: {0x25, 0x63, 0xc9, 0xff}, Amber: {0xd9, 0x84, 0x00, 0xff}, Red: {0xc9, 0x2a, 0x3a, 0xff}, Green: {0x18, 0x86, 0x5a, 0xff},
	Violet: {0x7c, 0x4d, 0xc4, 0xff}, ink: {0x59, 0x62, 0x70, 0xff}, rule: {0xdf, 0xe3, 0xe8, 0xff}, shade: {0x8a, 0x6d, 0x3b, 0x1c},
}

// longFractionPattern matches the digits that no screen resolves.
var longFractionPattern = regexp.MustCompile(`(\.\d)\d+([ ,LMZ])`)

// SVG returns an element for a page, which adds the title and the legend. It holds no text but numbers and units.
func (c Chart) SVG() (string, error) { return svgOf(c.plot(11)) }

func svgOf(p *plot.Plot) (string, error) {
	canvas := vgsvg.New(430, 230)
	p.Draw(draw.New(canvas))
	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return "", err
	}
	var variables []string
	for name, value := range palette {
		variables = append(variables, fmt.Sprintf("#%02X%02X%02X", value.R, value.G, value.B), "var(--"+string(name)+")")
	}
	_, element, _ := strings.Cut(svg.String(), "<svg")
	return `<svg aria-hidden="true"` + strings.NewReplacer(variables...).Replace(longFractionPattern.ReplaceAllString(element, "$1$2")), nil
}

// PNG writes an image that stands alone.
func (c Chart) PNG(out io.Writer) error {
	const legendWidth = 70
	p := c.plot(11)
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = c.Title, sans(14), 8
	canvas := vgimg.NewWith(vgimg.UseWH(720, 320), vgimg.UseDPI(110))
	area := draw.Crop(draw.New(canvas), 8, -8, 8, -8)
	p.Draw(draw.Crop(area, 0, -legendWidth, 0, 0))
	legend := plot.NewLegend()
	legend.Top, legend.YOffs, legend.Padding, legend.TextStyle.Font = true, -24, 4, sans(11)
	for _, series := range c.Series {
		legend.Add(series.Name, &plotter.Line{LineStyle: draw.LineStyle{Color: palette[series.Colour], Width: 3}})
	}
	if len(c.frame.Faults) > 0 {
		legend.Add("fault", &plotter.Line{LineStyle: draw.LineStyle{Color: palette[shade], Width: 10}})
	}
	legend.Draw(area)
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(out)
	return err
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newPlot(fontSize vg.Length) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Padding, axis.Color, axis.Tick.Color, axis.Tick.Length = 0, palette[rule], palette[rule], 4
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = sans(fontSize), palette[ink], 3
		axis.Tick.Label.Font, axis.Tick.Label.Color, axis.Tick.Marker = sans(fontSize), palette[ink], plot.TickerFunc(spacedTicks)
	}
	return p
}

func rules() *plotter.Grid {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, palette[rule]
	return grid
}

func (c Chart) plot(fontSize vg.Length) *plot.Plot {
	p := newPlot(fontSize)
	p.X.Label.Text, p.Y.Label.Text = "seconds", c.unit
	p.Add(rules(), c.frame)
	low, high := 1.0, 1.0
	for _, series := range c.Series {
		for _, point := range series.points {
			low, high = min(low, point.Y), max(high, point.Y)
		}
		if c.scattered {
			p.Add(dots(series))
		} else {
			p.Add(lines{series, gapBucketsMax * c.frame.bucketSeconds()})
		}
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = c.frame.Start.Seconds(), c.frame.End.Seconds(), 0, high*1.08
	if c.logarithmic {
		p.Y.Scale, p.Y.Tick.Marker, p.Y.Label.Text = plot.LogScale{}, plot.TickerFunc(latencyTicks), ""
		p.Y.Min, p.Y.Max = math.Pow(10, math.Floor(math.Log10(low))), max(10, 1.5*high)
	}
	return p
}

// Ticks returns a few round numbers between two, with their labels.
func Ticks(low, high float64) (ticks []plot.Tick) {
	const countMax = 7
	step := math.Pow(10, math.Floor(math.Log10(high-low))-1)
	for i := 0; (high-low)/step > countMax; i++ {
		step *= [...]float64{2, 2.5, 2}[i%3]
	}
	decimals := max(0, int(math.Ceil(-math.Log10(step)-1e-9)))
	for i := range countMax + 1 {
		if value := (math.Ceil(low/step) + float64(i)) * step; value <= high {
			ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', decimals, 64)})
		}
	}
	return ticks
}

// spacedTicks keeps the labels off their axis.
func spacedTicks(low, high float64) []plot.Tick {
	ticks := Ticks(low, high)
	for i := range ticks {
		ticks[i].Label += " "
	}
	return ticks
}

// latencyTicks marks each power of ten of milliseconds.
func latencyTicks(low, high float64) (ticks []plot.Tick) {
	for value := low; value <= high; value *= 10 {
		label := strconv.FormatFloat(value, 'f', -1, 32) + " ms "
		if value > 999 {
			label = strconv.FormatFloat(value/1000, 'f', -1, 32) + " s "
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: label})
	}
	return ticks
}
