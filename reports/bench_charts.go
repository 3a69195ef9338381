package reports

import (
	"cmp"
	"html/template"
	"math"
	"slices"
	"strconv"

	"github.com/kafsim/kafsim/reports/internal/chart"
	"github.com/kafsim/kafsim/workloads/bench"
)

// cellChart is one chart of a benchmark's page.
type cellChart struct {
	Title, About string
	Legend       []chart.Group
	Image        template.HTML

	svg func() (string, error)
}

func (c *cellChart) draw() error {
	image, err := c.svg()
	c.Image = template.HTML(image) // the plot has escaped its text
	return err
}

// gauge is a metric with its name in a chart.
type gauge struct {
	metric bench.Metric
	name   string
}

// plotted is the cells that have a latency, with the two figures that tell them apart best.
type plotted struct {
	*bench.Result
	rows          []int
	latency, load gauge
}

func chartsOf(r *bench.Result) []cellChart {
	const throughputStep = 1.1
	p := plotted{Result: r, load: gauge{bench.RequestsPerSecond, "requests a second"}}
	for _, p.latency = range []gauge{{bench.EndToEndP99, "p99 end to end"}, {bench.ProduceP99, "p99 of producing"}} {
		for row, cell := range r.Cells {
			if _, ok := cell.Figures[p.latency.metric]; ok {
				p.rows = append(p.rows, row)
			}
		}
		if p.rows != nil {
			break
		}
	}
	if p.rows == nil {
		return nil
	}
	if low, high := p.rangeOf(bench.RecordsPerSecond); high > low*throughputStep {
		p.load = gauge{bench.RecordsPerSecond, "records a second"}
	}
	return append([]cellChart{p.latencyAgainstThroughput(), p.paretoFront()}, p.heatMaps()...)
}

func (p plotted) value(row int, metric bench.Metric) float64 {
	return p.Cells[row].Figures[metric].Value
}

func (p plotted) rangeOf(metric bench.Metric) (low, high float64) {
	low = math.Inf(1)
	for _, row := range p.rows {
		low, high = min(low, p.value(row, metric)), max(high, p.value(row, metric))
	}
	return low, high
}

func (p plotted) points(rows []int, across bench.Metric) (points []chart.Point) {
	for _, row := range rows {
		points = append(points, chart.Point{X: p.value(row, across), Milliseconds: p.value(row, p.latency.metric), Label: strconv.Itoa(row + 1)})
	}
	return points
}

// split groups the rows that agree on some axes, and names each group.
func (p plotted) split(axes bench.Grid) (names []string, groups map[string][]int) {
	groups = map[string][]int{}
	for _, row := range p.rows {
		name := axes.Label(&p.Cells[row])
		if groups[name] == nil {
			names = append(names, name)
		}
		groups[name] = append(groups[name], row)
	}
	return names, groups
}

// latencyAgainstThroughput has a colour for each value of the first axis, and joins the cells that differ only in their rate.
func (p plotted) latencyAgainstThroughput() cellChart {
	colours := []chart.Colour{chart.Blue, chart.Amber, chart.Green, chart.Violet, chart.Red}
	others := slices.DeleteFunc(slices.Clone(p.Grid), func(a bench.Axis) bool { return a.Key == "workload.rate" })
	coloured := others[:min(1, len(others))]
	names, groups := p.split(coloured)
	if len(names) > len(colours) {
		coloured = nil
		names, groups = p.split(nil)
	}
	scatter := chart.Scatter{Unit: "records a second"}
	for i, name := range names {
		scatter.Groups = append(scatter.Groups, chart.Group{Name: cmp.Or(name, "a cell"), Colour: colours[i], Points: p.points(groups[name], bench.RecordsPerSecond)})
	}
	legend := slices.Clone(scatter.Groups)
	curves, rows := p.split(others)
	for _, curve := range curves {
		if points := p.points(rows[curve], bench.RecordsPerSecond); len(points) > 1 {
			slices.SortStableFunc(points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
			colour := colours[slices.Index(names, coloured.Label(&p.Cells[rows[curve][0]]))]
			scatter.Groups = append(scatter.Groups, chart.Group{Colour: colour, Points: points, Joined: true})
		}
	}
	about := capital(p.latency.name) + ". The numbers are rows."
	if len(others) == len(p.Grid) {
		about += " With --vary rate=… each row becomes a curve."
	}
	return cellChart{Title: "Latency against throughput", About: about, Legend: legend, svg: scatter.SVG}
}

// front is the rows that no other beats in both latency and load, the quickest first.
func (p plotted) front(rows []int) (front []int) {
	cost := func(row int) float64 {
		if p.load.metric == bench.RecordsPerSecond {
			return -p.value(row, p.load.metric)
		}
		return p.value(row, p.load.metric)
	}
	for _, row := range slices.SortedStableFunc(slices.Values(rows), func(a, b int) int {
		return cmp.Or(cmp.Compare(p.value(a, p.latency.metric), p.value(b, p.latency.metric)), cmp.Compare(cost(a), cost(b)))
	}) {
		if front == nil || cost(row) < cost(front[len(front)-1]) {
			front = append(front, row)
		}
	}
	return front
}

func (p plotted) paretoFront() cellChart {
	kinds := []chart.Group{
		{Name: "lost nothing", Colour: chart.Green}, {Name: "lost records", Colour: chart.Red}, {Name: "risk not measured", Colour: chart.Blue},
	}
	rows := make([][]int, len(kinds))
	for _, row := range p.rows {
		kind := 0
		if lost, measured := p.Cells[row].Figures[bench.Lost]; !measured {
			kind = 2
		} else if lost.Value > 0 {
			kind = 1
		}
		rows[kind] = append(rows[kind], row)
	}
	scatter := chart.Scatter{Unit: p.load.name}
	var legend []chart.Group
	for i, kind := range kinds {
		if rows[i] != nil {
			kind.Points = p.points(rows[i], p.load.metric)
			line := chart.Group{Colour: kind.Colour, Points: p.points(p.front(rows[i]), p.load.metric), Joined: true}
			scatter.Groups, legend = append(scatter.Groups, line, kind), append(legend, kind)
		}
	}
	about := "Each line joins the rows that no other of their colour beats in both " + p.latency.name + " and " + p.load.name + "."
	return cellChart{Title: "The Pareto front", About: about, Legend: legend, svg: scatter.SVG}
}

// heatMaps are of linger.ms by batch.size, or else of the last two axes, for the first few combinations of the others.
func (p plotted) heatMaps() (charts []cellChart) {
	const pairsMax = 6
	if len(p.Grid) < 2 {
		return nil
	}
	x, y := p.Grid.Find("producer.linger.ms"), p.Grid.Find("producer.batch.size")
	if x < 0 || y < 0 {
		x, y = len(p.Grid)-2, len(p.Grid)-1
	}
	across, up := p.Grid[x], p.Grid[y]
	names, groups := p.split(slices.DeleteFunc(slices.Clone(p.Grid), func(a bench.Axis) bool { return a.Key == across.Key || a.Key == up.Key }))
	for _, name := range names[:min(len(names), pairsMax)] {
		for _, g := range []gauge{{p.latency.metric, p.latency.name + " in ms"}, p.load} {
			charts = append(charts, cellChart{
				Title: capital(g.name) + ", " + across.Name + " by " + up.Name, About: name, svg: p.heatMap(groups[name], across, up, g.metric).SVG,
			})
		}
	}
	return charts
}

func (p plotted) heatMap(rows []int, across, up bench.Axis, metric bench.Metric) chart.HeatMap {
	h := chart.HeatMap{ColumnName: across.Name, RowName: up.Name}
	h.Low, h.High = p.rangeOf(metric)
	for _, value := range across.Values {
		h.Columns = append(h.Columns, Printable(value))
	}
	for _, value := range up.Values {
		h.Rows = append(h.Rows, Printable(value))
		h.Values = append(h.Values, slices.Repeat([]float64{math.NaN()}, len(h.Columns)))
		h.Labels = append(h.Labels, slices.Repeat([]string{absent}, len(h.Columns)))
	}
	for _, row := range rows {
		settings := p.Cells[row].Settings
		if x, y := slices.Index(across.Values, settings[across.Name]), slices.Index(up.Values, settings[up.Name]); x >= 0 && y >= 0 {
			h.Values[y][x], h.Labels[y][x] = p.value(row, metric), significant(p.value(row, metric))
		}
	}
	return h
}
