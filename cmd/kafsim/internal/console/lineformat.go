package console

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// lineFormat reads headers, a key and a value, in that order.
type lineFormat struct {
	parseKey, parseHeaders, ignoreError bool

	keySeparator, headersDelimiter, headersSeparator, headerKeySeparator string
	nullMarker                                                           *string
}

func newLineFormat(properties map[string]string) (*lineFormat, error) {
	f := &lineFormat{keySeparator: "\t", headersDelimiter: "\t", headersSeparator: ",", headerKeySeparator: ":"}
	var marker string
	if _, given := properties["null.marker"]; given {
		f.nullMarker = &marker
	}
	err := assign(properties, map[string]*string{
		"key.separator": &f.keySeparator, "headers.delimiter": &f.headersDelimiter, "headers.separator": &f.headersSeparator,
		"headers.key.separator": &f.headerKeySeparator, "null.marker": &marker,
	}, map[string]*bool{"parse.key": &f.parseKey, "parse.headers": &f.parseHeaders, "ignore.error": &f.ignoreError})
	if f.keySeparator == "" || f.headersDelimiter == "" || f.headersSeparator == "" || f.headerKeySeparator == "" {
		err = errors.Join(err, errors.New("a separator must not be empty"))
	}
	return f, err
}

func (f *lineFormat) parse(text string) (record *kgo.Record, err error) {
	record = &kgo.Record{}
	var headers []byte
	if f.parseHeaders {
		headers, text, err = f.cut(text, f.headersDelimiter, "headers.delimiter")
	}
	if f.parseKey && err == nil {
		record.Key, text, err = f.cut(text, f.keySeparator, "key.separator")
	}
	record.Value = f.bytesOf(text)
	if headers == nil || err != nil {
		return record, err
	}
	for pair := range strings.SplitSeq(string(headers), f.headersSeparator) {
		key, value, found := strings.Cut(pair, f.headerKeySeparator)
		header := kgo.RecordHeader{Key: key}
		if found {
			header.Value = f.bytesOf(value)
		} else if !f.ignoreError {
			return nil, fmt.Errorf("a header has no %q (headers.key.separator)", f.headerKeySeparator)
		}
		record.Headers = append(record.Headers, header)
	}
	return record, nil
}

// cut takes the next field off a line. With ignore.error, one that is missing is null.
func (f *lineFormat) cut(text, separator, name string) (field []byte, rest string, err error) {
	before, after, found := strings.Cut(text, separator)
	switch {
	case found:
		return f.bytesOf(before), after, nil
	case f.ignoreError:
		return nil, text, nil
	}
	return nil, text, fmt.Errorf("there is no %q (%s)", separator, name)
}

func (f *lineFormat) bytesOf(text string) []byte {
	if f.nullMarker != nil && text == *f.nullMarker {
		return nil
	}
	return []byte(text)
}
