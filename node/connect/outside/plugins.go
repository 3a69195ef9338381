package outside

import (
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/connect"
)

// The values of connector.class. The first two are Kafka's.
const (
	FileSource  = "org.apache.kafka.connect.file.FileStreamSourceConnector"
	FileSink    = "org.apache.kafka.connect.file.FileStreamSinkConnector"
	TableSource = "kafsim.TableSourceConnector"
	TableSink   = "kafsim.TableSinkConnector"
)

// Plugins returns the file and table connectors for the system on a machine.
func Plugins(machine string) []connect.Plugin {
	var plugins []connect.Plugin
	for _, class := range []string{FileSource, FileSink, TableSource, TableSink} {
		plugin := connect.Plugin{Class: class, Check: func(r *connect.Reader) { Read(class, r) }}
		read := func(c *connect.Context) Config { return Read(class, c.Settings.Reader()) }
		if class == FileSink || class == TableSink {
			plugin.NewSink = func(c *connect.Context) (connect.SinkTask, error) {
				return &sinkTask{Config: read(c), connection: Connect(c.Host, machine)}, nil
			}
		} else {
			plugin.ExactlyOnce = true
			plugin.NewConnector = func(c *connect.Context) (connect.Connector, error) { return splitter(read(c).Streams), nil }
			plugin.NewSource = func(c *connect.SourceContext) (connect.SourceTask, error) {
				return newSourceTask(c, read(c.Context), Connect(c.Host, machine))
			}
		}
		plugins = append(plugins, plugin)
	}
	return plugins
}

// Config is the settings of one of these connectors.
type Config struct {
	Streams []Stream // a sink has one
	Topic   string   // of a source
	// Ordered says that a table source emits rows in the order of their ids, which are its offsets.
	Ordered bool
	// Upsert has a table sink key each row by its record's place in Kafka, so that none is there twice.
	Upsert bool

	batchSize    int
	pollInterval time.Duration
}

// Read reads the settings of a connector of that class. The reader has any mistakes.
func Read(class string, r *connect.Reader) Config {
	c := Config{Ordered: true, batchSize: int(r.Int("batch.size", 2000, 1, 1_000_000)), pollInterval: time.Second}
	switch class {
	case FileSource, FileSink:
		c.Streams = []Stream{{Name: r.Required("file"), IsFile: true}}
	case TableSink:
		c.Streams, c.Upsert = []Stream{{Name: r.Required("table")}}, r.Choice("insert.mode", "insert", "upsert") == "upsert"
	case TableSource:
		for _, table := range r.List("tables", "") {
			c.Streams = append(c.Streams, Stream{Name: table})
		}
		if len(c.Streams) == 0 {
			r.Refuse("tables", "must name at least one table")
		}
		c.Ordered, c.pollInterval = r.Choice("order.by", "id", "none") == "id", r.Millis("poll.interval.ms", c.pollInterval, time.Millisecond)
	}
	if class == FileSource || class == TableSource {
		c.Topic = r.Topic("topic", "")
	}
	return c
}

// splitter deals a source's streams out to its tasks.
type splitter []Stream

func (s splitter) Tasks(tasksMax int) ([]connect.Settings, error) {
	if s[0].IsFile {
		return []connect.Settings{nil}, nil
	}
	tables := make([][]string, min(tasksMax, len(s)))
	for i, stream := range s {
		tables[i%len(tables)] = append(tables[i%len(tables)], stream.Name)
	}
	tasks := make([]connect.Settings, len(tables))
	for i := range tasks {
		tasks[i] = connect.Settings{"tables": strings.Join(tables[i], ",")}
	}
	return tasks, nil
}

func (splitter) Stop() {}
