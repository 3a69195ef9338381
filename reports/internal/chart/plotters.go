package chart

import (
	"iter"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Faults and points are drawn on a grid, so that an image does not grow with its history.

// runs yields the start and the end of each stretch of equal counts other than zero.
func runs(counts []int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start, end := 0, 1; start < len(counts); end++ {
			if end < len(counts) && counts[end] == counts[start] {
				continue
			}
			if counts[start] != 0 && !yield(start, end) {
				return
			}
			start = end
		}
	}
}

// Plot shades the faults, darker where they overlap, and marks the anomalies.
func (f Frame) Plot(canvas draw.Canvas, p *plot.Plot) {
	const depthMax = 4
	x, _ := p.Transforms(&canvas)
	column := func(at time.Duration) int { return int(x(f.place(at)) - canvas.Min.X) }
	depths := make([]int, column(f.End)+1)
	for _, fault := range f.Faults {
		for i, last := column(fault.From), column(fault.To); i <= last; i++ {
			depths[i] = min(depths[i]+1, depthMax)
		}
	}
	for start, end := range runs(depths) {
		colour := palette[shade]
		colour.A *= uint8(depths[start])
		canvas.SetColor(colour)
		canvas.Fill(vg.Rectangle{Min: vg.Point{X: canvas.Min.X + vg.Length(start), Y: canvas.Min.Y}, Max: vg.Point{X: canvas.Min.X + vg.Length(end), Y: canvas.Max.Y}}.Path())
	}
	for _, anomaly := range f.Anomalies {
		at := x(f.place(anomaly))
		canvas.StrokeLine2(draw.LineStyle{Color: palette[Red], Width: 1, Dashes: []vg.Length{3, 3}}, at, canvas.Min.Y, at, canvas.Max.Y)
	}
}

// dots is a scatter plot that fills each cell with a point in it, so that every outlier shows.
type dots Series

func (d dots) Plot(canvas draw.Canvas, p *plot.Plot) {
	const cell = 1.5
	margin := vg.Length(0.15)
	if d.Colour != Blue {
		margin = 0.8 // the rare outcomes must stand out
	}
	x, y := p.Transforms(&canvas)
	size := canvas.Size()
	rows := make([][]int, int(size.Y/cell)+1)
	for i := range rows {
		rows[i] = make([]int, int(size.X/cell)+1)
	}
	within := func(offset vg.Length, count int) int { return max(0, min(int(offset/cell), count-1)) }
	for _, point := range d.points {
		row := rows[within(y(point.Y)-canvas.Min.Y, len(rows))]
		row[within(x(point.X)-canvas.Min.X, len(row))] = 1
	}
	corner := func(column, row int, margin vg.Length) vg.Point {
		return canvas.Min.Add(vg.Point{X: vg.Length(column)*cell + margin, Y: vg.Length(row)*cell + margin})
	}
	var path vg.Path
	for i, row := range rows {
		for start, end := range runs(row) {
			path = append(path, vg.Rectangle{Min: corner(start, i, -margin), Max: corner(end, i+1, margin)}.Path()...)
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
