package outside

import (
	"fmt"

	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/sim"
)

// sourceTask follows files or tables. A line becomes a string, and a row a struct with an id and a text.
type sourceTask struct {
	Config
	context    *connect.SourceContext
	connection *Connection
	random     *sim.Rand
	sources    []connect.Fields
	positions  []int64
	behind     bool
}

// fieldNames are those of a stream's source and offset.
func (s Stream) fieldNames() (source, offset string) {
	if s.IsFile {
		return "filename", "position"
	}
	return "table", "id"
}

// Origin tells the file or the table, and the position in it, that a source's offset stands for. Without an offset that is zero.
func Origin(source, offset connect.Fields) (name string, position int64) {
	if len(offset) > 0 {
		position, _ = offset[0].Value.Int()
	}
	if len(source) > 0 {
		name = source[0].Value.String()
	}
	return name, position
}

func newSourceTask(context *connect.SourceContext, c Config, connection *Connection) (connect.SourceTask, error) {
	t := &sourceTask{Config: c, context: context, connection: connection, random: context.Host.Process.Rand(context.ID.String())}
	for _, stream := range c.Streams {
		name, _ := stream.fieldNames()
		t.sources = append(t.sources, connect.Fields{{Name: name, Value: connect.String(stream.Name)}})
	}
	offsets, err := context.Offsets(t.sources...)
	for i, offset := range offsets {
		_, name := c.Streams[i].fieldNames()
		position, ok := offset.Get(name).Int()
		if !ok && offset != nil {
			return nil, fmt.Errorf("the stored %s of %s is of the type %v, but must be a whole number", name, c.Streams[i].Name, offset.Get(name).Kind())
		}
		t.positions = append(t.positions, position)
	}
	return t, err
}

// Poll rests unless it is behind. It reads what it can: a stream that fails is read the next time.
func (t *sourceTask) Poll() (records []connect.SourceRecord, err error) {
	if !t.behind && !t.context.Sleep(t.pollInterval) {
		return nil, nil
	}
	t.behind = false
	for i, stream := range t.Streams {
		rows, err := t.connection.Read(stream, t.positions[i], t.batchSize)
		if err != nil && len(records) == 0 {
			return nil, err
		}
		if len(rows) == 0 {
			continue
		}
		t.positions[i], t.behind = rows[len(rows)-1].Position, t.behind || len(rows) == t.batchSize
		if !t.Ordered {
			sim.Shuffle(t.random, rows)
		}
		for _, row := range rows {
			records = append(records, t.recordOf(i, row))
		}
		records[len(records)-1].EndsTransaction = true
	}
	return records, nil
}

func (t *sourceTask) recordOf(stream int, row Row) connect.SourceRecord {
	_, name := t.Streams[stream].fieldNames()
	position := connect.Int(row.Position)
	record := connect.SourceRecord{
		Source: t.sources[stream], Offset: connect.Fields{{Name: name, Value: position}}, Topic: t.Topic, Value: connect.String(row.Text),
	}
	if !t.Streams[stream].IsFile {
		record.Value = connect.Struct(connect.Fields{{Name: "id", Value: position}, {Name: "text", Value: record.Value}})
	}
	if row.Key != "" {
		record.Key = connect.String(row.Key)
	}
	return record
}

func (t *sourceTask) Stop() { t.connection.Close() }

// sinkTask writes each record's value as a line or a row. It holds up to batch.size of them in memory.
type sinkTask struct {
	Config
	connection *Connection
	buffer     []Row
}

func (t *sinkTask) Put(records []connect.SinkRecord) error {
	if len(t.buffer) >= t.batchSize {
		if err := t.connection.Append(t.Streams[0], t.buffer...); err != nil {
			return err
		}
		t.buffer = t.buffer[:0]
	}
	for _, record := range records {
		row := Row{Text: record.Value.String()}
		if record.Key.Kind() != connect.KindNull {
			row.Key = record.Key.String()
		}
		if t.Upsert {
			row.Unique = fmt.Sprintf("%v@%d", record.Partition, record.Offset)
		}
		t.buffer = append(t.buffer, row)
	}
	return nil
}

func (t *sinkTask) Flush() error {
	rows := t.buffer
	if t.buffer = nil; len(rows) == 0 {
		return nil
	}
	return t.connection.Append(t.Streams[0], rows...)
}

func (t *sinkTask) Stop() { t.connection.Close() }
