package bench

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Goal is the conditions that a cell must meet.
type Goal []Condition

// Condition bounds one metric.
type Condition struct {
	Text     string  `json:"text"` // as the user wrote it
	Metric   Metric  `json:"metric"`
	Relation string  `json:"relation"` // <, <=, =, >= or >
	Bound    float64 `json:"bound"`
}

var conditionPattern = regexp.MustCompile(`^([\w./-]+)\s*(<=|>=|==|<|>|=)\s*(\d+(?:\.\d+)?)\s*([a-zµ]*)$`)

// ParseGoal reads conditions with commas between them, such as p99<20ms,lost=0.
func ParseGoal(text string) (goal Goal, err error) {
	for part := range strings.SplitSeq(text, ",") {
		condition, err := parseCondition(strings.TrimSpace(part))
		if err != nil {
			return nil, fmt.Errorf("--goal: %w", err)
		}
		goal = append(goal, condition)
	}
	return goal, nil
}

func parseCondition(text string) (Condition, error) {
	parts := conditionPattern.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return Condition{}, fmt.Errorf("%.60q is no condition such as p99<20ms, lost=0 or throughput>=50000", text)
	}
	name, number, unit := parts[1], parts[3], parts[4]
	aliases := map[string]Metric{
		"p50": EndToEndP50, "p99": EndToEndP99, "p99.9": EndToEndP999, "p999": EndToEndP999,
		"produce.p50": ProduceP50, "produce.p99": ProduceP99, "produce.p99.9": ProduceP999,
		"throughput": RecordsPerSecond, "requests": RequestsPerSecond, "unavailable": Unavailable,
	}
	c := Condition{Text: text, Metric: cmp.Or(aliases[name], Metric(name)), Relation: strings.Replace(parts[2], "==", "=", 1)}
	if !slices.Contains(Metrics(), c.Metric) {
		return c, fmt.Errorf("unknown figure %.60q: use p50, p99, p99.9, produce.p99 and its like, throughput, requests, lost, duplicated, reordered, unavailable, or a column of the CSV", name)
	}
	var scale time.Duration
	if strings.HasSuffix(string(c.Metric), "_ms") {
		scale = time.Millisecond
	} else if c.Metric == Unavailable {
		scale = time.Second
	}
	var err error
	if c.Bound, err = strconv.ParseFloat(number, 64); err != nil || scale == 0 && unit != "" {
		return c, fmt.Errorf("%.60q: %s takes a plain number", text, name)
	}
	if unit != "" {
		span, err := time.ParseDuration(number + unit)
		if err != nil {
			return c, fmt.Errorf("%.60q: %s takes a time, such as 20ms or 1.5s", text, name)
		}
		c.Bound = float64(span) / float64(scale)
	}
	return c, nil
}

func (g Goal) String() string {
	texts := make([]string, len(g))
	for i, condition := range g {
		texts[i] = condition.Text
	}
	return strings.Join(texts, ",")
}

func (g Goal) concernsRisk() bool {
	return slices.ContainsFunc(g, func(c Condition) bool { return c.Metric.isCount() || c.Metric == Unavailable })
}

// MetBy reports whether the cell carries its load, and meets each condition. A figure that is absent meets none.
func (g Goal) MetBy(cell *Cell) bool {
	carries := cell.Reason == "" && !cell.Overloaded && cell.Figures[FailedPerSecond].High == 0
	return carries && !slices.ContainsFunc(g, func(c Condition) bool { return !c.MetBy(cell) })
}

// MetBy reports whether the cell's figure meets the condition.
func (c Condition) MetBy(cell *Cell) bool {
	figure, ok := cell.Figures[c.Metric]
	return ok && strings.Contains(c.Relation, [...]string{"<", "=", ">"}[cmp.Compare(figure.Value, c.Bound)+1])
}

// Recommendation is the best of the cells that meet a goal.
type Recommendation struct {
	Cell     int               `json:"cell"` // its place among the cells
	Settings map[string]string `json:"settings"`
	// Among is how many cells meet the goal.
	Among int `json:"among"`
	// Properties is the varied settings in the form of .properties files, with a comment before each scope.
	Properties string `json:"properties"`
}

// recommend prefers the least harm, then the highest throughput, then the fewest requests.
func (r *Result) recommend() {
	const throughputStep = 1.05 // rates that differ by less are the same
	if r.Goal == nil || r.Shard != "" {
		return
	}
	var candidates []int
	for i := range r.Cells {
		if r.Goal.MetBy(&r.Cells[i]) {
			candidates = append(candidates, i)
		}
	}
	among := len(candidates)
	if among == 0 {
		return
	}
	for _, metric := range []Metric{Lost, Duplicated, Reordered, RecordsPerSecond, RequestsPerSecond} {
		cost := func(i int) float64 {
			figure, ok := r.Cells[i].Figures[metric]
			switch {
			case !ok:
				return math.Inf(1)
			case metric == RecordsPerSecond:
				return 1 / figure.Value
			}
			return figure.Value
		}
		least := cost(slices.MinFunc(candidates, func(a, b int) int { return cmp.Compare(cost(a), cost(b)) }))
		if metric == RecordsPerSecond {
			least *= throughputStep
		}
		candidates = slices.DeleteFunc(candidates, func(i int) bool { return cost(i) > least })
	}
	best := &r.Cells[candidates[0]]
	r.Recommendation = &Recommendation{Cell: candidates[0], Settings: best.Settings, Among: among, Properties: r.Grid.properties(best)}
}

// properties makes comments of what is no setting of Kafka's, such as the number of partitions.
func (g Grid) properties(cell *Cell) string {
	var text strings.Builder
	for _, scope := range []string{"producer", "consumer", "topic", "broker", "cluster", "workload"} {
		heading := "# " + scope + "\n"
		for _, axis := range g {
			name, inScope := strings.CutPrefix(axis.Key, scope+".")
			if !inScope {
				continue
			}
			if scope == "cluster" || scope == "workload" || name == "partitions" || name == "replication.factor" {
				name = "# " + name
			}
			fmt.Fprintf(&text, "%s%s=%s\n", heading, name, cell.Settings[axis.Name])
			heading = ""
		}
	}
	return text.String()
}
