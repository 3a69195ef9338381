package wire

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// kmsg believes a list's length as long as each item could take one byte, and
// an item takes up to 150 bytes in memory. These limits keep a request, and the
// answer to it, from filling the memory. No real client comes near them.
const (
	bodySizeMax  = 2 << 20 // of a request that carries no records
	outerListMax = 10_000  // topics, groups or resources in one request
	itemsMax     = 100_000 // in all lists of a request together

	produceVersionFlexible = 9
)

// isModest judges a request before it is decoded.
func isModest(key, version int16, data []byte) bool {
	switch {
	case len(data) <= outerListMax:
		return true
	case key == kmsg.Produce.Int16():
		return isModestProduce(version, data)
	default: // the quorum's own messages and snapshots travel in an Envelope, which has no lists
		return len(data) <= bodySizeMax || key == kmsg.Envelope.Int16()
	}
}

// isModestProduce walks the lists of a Produce request without storing them.
func isModestProduce(version int16, data []byte) bool {
	w := walker{Reader: kbin.Reader{Src: data}, flexible: version >= produceVersionFlexible}
	w.skipTags()
	w.skipString()
	w.Span(2 + 4) // acks and timeout
	topics := w.listLength()
	for i := 0; i < topics && w.modest(); i++ {
		if version >= produceVersionDirect {
			w.Span(16)
		} else {
			w.skipString()
		}
		for partitions := w.listLength(); partitions > 0 && w.modest(); partitions-- {
			w.Int32()
			w.Span(w.length())
			w.skipTags()
		}
		w.skipTags()
	}
	w.skipTags()
	return topics <= outerListMax && w.modest()
}

type walker struct {
	kbin.Reader
	flexible bool
	items    int
}

func (w *walker) modest() bool { return w.Ok() && w.items <= itemsMax }

func (w *walker) length() int {
	if w.flexible {
		return max(0, int(w.Uvarint())-1)
	}
	return max(0, int(w.Int32()))
}

func (w *walker) listLength() int {
	length := w.length()
	w.items += length
	return length
}

func (w *walker) skipString() {
	if w.flexible {
		w.Span(w.length())
	} else {
		w.Span(max(0, int(w.Int16())))
	}
}

func (w *walker) skipTags() {
	if !w.flexible {
		return
	}
	count := int(w.Uvarint())
	for w.items += count; count > 0 && w.modest(); count-- {
		w.Uvarint()
		w.Span(int(w.Uvarint()))
	}
}

// hasModestLists judges a decoded request of that many bytes.
func hasModestLists(request kmsg.Request, size int) bool {
	if size <= outerListMax {
		return true
	}
	fields := reflect.ValueOf(request).Elem()
	for i := range fields.NumField() {
		if field := fields.Field(i); isList(field) && field.Len() > outerListMax {
			return false
		}
	}
	return countItems(fields) <= itemsMax
}

func isList(value reflect.Value) bool {
	return value.Kind() == reflect.Slice && value.Type().Elem().Kind() != reflect.Uint8
}

func countItems(value reflect.Value) (count int) {
	switch {
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			count += countItems(value.Field(i))
		}
	case isList(value):
		for i := range value.Len() {
			count += 1 + countItems(value.Index(i))
		}
	}
	return count
}
