package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Plot shades the faults, darker where they overlap, and marks the anomalies.
func (f Frame) Plot(canvas draw.Canvas, p *plot.Plot) {
	x, _ := p.Transforms(&canvas)
	bottom, top := canvas.Min.Y, canvas.Max.Y
	for _, fault := range f.Faults {
		left := x(min(fault.From, f.End).Seconds())
		right := max(left+1, x(min(fault.To, f.End).Seconds()))
		canvas.FillPolygon(palette[shade], []vg.Point{{X: left, Y: bottom}, {X: right, Y: bottom}, {X: right, Y: top}, {X: left, Y: top}})
	}
	for _, anomaly := range f.Anomalies {
		at := x(min(anomaly, f.End).Seconds())
		canvas.StrokeLine2(draw.LineStyle{Color: palette[Red], Width: 1, Dashes: []vg.Length{3, 3}}, at, bottom, at, top)
	}
}

// dots is a scatter plot that leaves out each point that another would cover.
// So its size does not grow with the history, and yet every outlier shows.
type dots Series

func (d dots) Plot(canvas draw.Canvas, p *plot.Plot) {
	const size = 1.8
	x, y := p.Transforms(&canvas)
	radius := vg.Length(size / 2)
	if d.Colour != Blue {
		radius = size // the rare outcomes must stand out
	}
	taken := map[[2]int]bool{}
	var path vg.Path
	for _, point := range d.points {
		at := vg.Point{X: x(point.X), Y: y(point.Y)}
		if cell := [2]int{int(at.X / size), int(at.Y / size)}; !taken[cell] {
			taken[cell] = true
			path = append(path, vg.Rectangle{Min: at.Sub(vg.Point{X: radius, Y: radius}), Max: at.Add(vg.Point{X: radius, Y: radius})}.Path()...)
		}
	}
	canvas.SetColor(palette[d.Colour])
	canvas.Fill(path)
}

// lines joins a series' points, but not across a time of which nothing is known.
type lines struct {
	Series
	gapMax float64
}

func (l lines) Plot(canvas draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&canvas)
	var pieces [][]vg.Point
	for i, point := range l.points {
		at := vg.Point{X: x(point.X), Y: y(point.Y)}
		if i == 0 || point.X-l.points[i-1].X > l.gapMax {
			pieces = append(pieces, []vg.Point{at.Sub(vg.Point{X: 1.5})}) // so that a point alone shows
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], at)
	}
	canvas.StrokeLines(draw.LineStyle{Color: palette[l.Colour], Width: 1.3}, pieces...)
}
