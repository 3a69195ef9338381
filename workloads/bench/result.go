package bench

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kafsim/kafsim/internal/text"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/campaign"
)

const (
	resultFormat  = 1
	resultSizeMax = 64 << 20
)

// Result is a benchmark's outcome. Its JSON is a stored format: keys may be added, but never renamed.
type Result struct {
	Format   int    `json:"format"`
	Scenario string `json:"scenario"`
	// Traffic describes the cluster and the clients of the first cell that can run.
	Traffic Traffic `json:"traffic"`
	// Predicted is true of a simulation, which has a Model. Otherwise the figures were measured on Cluster.
	Predicted bool   `json:"predicted"`
	Model     *Model `json:"model,omitempty"`
	Cluster   string `json:"cluster,omitempty"`

	Grid      Grid   `json:"grid"`
	FirstSeed uint64 `json:"first_seed"`
	Seeds     int    `json:"seeds"`
	// Faults is nil if the risk was not measured.
	Faults      *Faults `json:"faults,omitempty"`
	Shard       string  `json:"shard,omitempty"`
	Interrupted bool    `json:"interrupted"`
	Cells       []Cell  `json:"cells"`

	Goal Goal `json:"goal,omitempty"`
	// Recommendation is nil without a goal, and if no cell meets it.
	Recommendation *Recommendation `json:"recommendation,omitempty"`
	// Report is the page to read. Whoever writes reports sets it.
	Report string `json:"report,omitempty"`
}

// Traffic is the shape of a cell's cluster and clients.
type Traffic struct {
	Brokers    int `json:"brokers"`
	Partitions int `json:"partitions"`
	Replicas   int `json:"replicas"`
	Producers  int `json:"producers"`
	Consumers  int `json:"consumers"`
	RecordSize int `json:"record_size"`
}

// Model says what predictions rest on, and how far off they have been.
type Model struct {
	Hardware    string `json:"hardware"`
	Description string `json:"description"`
	// Error was measured with the profile MeasuredOn, which is another if Hardware has none of its own.
	Error      *hardware.Accuracy `json:"error"`
	MeasuredOn string             `json:"error_measured_on"`
}

// Faults describes the runs that measure the risk.
type Faults struct {
	Seeds   int     `json:"seeds"`
	Profile string  `json:"profile"`
	Seconds float64 `json:"seconds"`
	Rate    int     `json:"rate"`
	// Arguments are those of a command that runs the same scenario. Each cell adds its own.
	Arguments []string `json:"arguments"`
}

// Cell is one combination of settings.
type Cell struct {
	Settings map[string]string `json:"settings"`
	Rate     Rate              `json:"rate,omitempty"`
	// Reason says why the cell could not run. It then has no figures.
	Reason string `json:"reason,omitempty"`
	// Broken says that kafsim itself is to blame for the Reason, or for one of the Notes.
	Broken bool `json:"broken,omitempty"`
	// Overloaded says that the rate was not sustained, so that latency grows for as long as one looks.
	Overloaded bool     `json:"overloaded,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	// Arguments follow Faults.Arguments to run the cell under faults.
	Arguments []string `json:"arguments,omitempty"`
	// LossSeed is the first seed that lost a record.
	LossSeed *uint64 `json:"loss_seed,omitempty"`
	// Scenario is what a real cluster ran, so that it can be simulated for comparison.
	Scenario json.RawMessage   `json:"scenario,omitempty"`
	Figures  map[Metric]Figure `json:"-"`
}

// Saturated reports whether the cell's throughput is all that its settings allow.
func (c *Cell) Saturated() bool { return c.Rate == Max || c.Overloaded }

// SameLoad reports whether a real cluster ran the same scenario at the same rate for both cells.
func (c *Cell) SameLoad(other Cell) bool {
	own, _ := json.Marshal(c.Scenario) // this only drops the spaces of what is valid
	others, _ := json.Marshal(other.Scenario)
	return c.Rate == other.Rate && string(own) == string(others)
}

// cellFields is a Cell without its methods.
type cellFields Cell

type cellJSON struct {
	*cellFields
	Spread map[Metric][2]float64 `json:"spread"`
}

// MarshalJSON gives each metric a key of the cell's, with null for one that was not measured.
func (c Cell) MarshalJSON() ([]byte, error) {
	fields := cellJSON{(*cellFields)(&c), map[Metric][2]float64{}}
	for metric, figure := range c.Figures {
		fields.Spread[metric] = [2]float64{figure.Low, figure.High}
	}
	content, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	content = content[:len(content)-1]
	for _, metric := range Metrics() {
		value := []byte("null")
		if figure, ok := c.Figures[metric]; ok {
			if value, err = json.Marshal(figure.Value); err != nil {
				return nil, err
			}
		}
		content = fmt.Appendf(content, ",%q:%s", metric, value)
	}
	return append(content, '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Cell) UnmarshalJSON(content []byte) error {
	fields, keys := cellJSON{cellFields: (*cellFields)(c)}, map[Metric]json.RawMessage{}
	if err := json.Unmarshal(content, &fields); err != nil {
		return err
	}
	if err := json.Unmarshal(content, &keys); err != nil {
		return err
	}
	c.Figures = map[Metric]Figure{}
	for _, metric := range Metrics() {
		var value *float64
		if raw := keys[metric]; raw != nil && json.Unmarshal(raw, &value) != nil || value != nil && *value < 0 {
			return fmt.Errorf("a cell's %s is not a number of zero or more", metric)
		}
		if spread, ok := fields.Spread[metric]; value != nil && ok {
			c.Figures[metric] = Figure{*value, spread[0], spread[1]}
		} else if value != nil {
			c.Figures[metric] = Figure{*value, *value, *value}
		}
	}
	return nil
}

// ReadResult reads what `kafsim bench` wrote as JSON.
func ReadResult(path string) (*Result, error) {
	content, err := text.ReadFile(path, resultSizeMax)
	if err != nil {
		return nil, err
	}
	var (
		head struct {
			Format int `json:"format"`
		}
		result Result
	)
	if json.Unmarshal([]byte(content), &head) == nil && head.Format > resultFormat {
		return nil, fmt.Errorf("%s: format %d is newer than this kafsim, which reads format %d: upgrade kafsim", path, head.Format, resultFormat)
	}
	if err = json.Unmarshal([]byte(content), &result); err == nil && (result.Format < 1 || result.Cells == nil) {
		err = errors.New("it has no format or no cells")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not what `kafsim bench --json` writes: %w", path, err)
	}
	return &result, nil
}

// Verdict is Fail if no cell of a whole grid meets the goal.
func (r *Result) Verdict() campaign.Verdict {
	ran := false
	for i := range r.Cells {
		if ran = ran || r.Cells[i].Reason == ""; r.Cells[i].Broken {
			return campaign.NoVerdict
		}
	}
	switch {
	case r.Interrupted || !ran && r.Shard == "":
		return campaign.NoVerdict
	case r.Goal != nil && r.Recommendation == nil && r.Shard == "":
		return campaign.Fail
	}
	return campaign.Pass
}
