package auth

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ruling is what becomes of a request.
type ruling struct {
	outcome outcome
	answer  kmsg.Response       // if answered; nil for a blank one
	amend   func(kmsg.Response) // edits the answer, whoever gives it; may be nil
	last    bool                // the connection is closed afterwards
}

type outcome int8

const (
	ignored  outcome = iota // and the connection closed
	handled                 // by the broker, with what the rule has left of the request
	answered                // by the guard
)

func admit() ruling { return ruling{outcome: handled} }

// admitUnless answers with the refusal if the code is an error.
func admitUnless(code int16, refusal kmsg.Response) ruling {
	if code == 0 {
		return admit()
	}
	return ruling{outcome: answered, answer: refusal}
}

// then adds an edit of the response. It may replace the response's lists, but not
// change what they hold unless the handler has made that for this response.
func then[Response kmsg.Response](r ruling, edit func(Response)) ruling {
	earlier := r.amend
	r.amend = func(response kmsg.Response) {
		if earlier != nil {
			earlier(response)
		}
		edit(response.(Response))
	}
	return r
}

// refusals are the results for the items that were taken out of a request, and their places in it.
type refusals[Result any] struct {
	results []Result
	places  []int
	all     bool // some were taken, and none is left
}

// takeOut removes the items that judge refuses, and keeps the results that it gives them.
func takeOut[Item, Result any](items *[]Item, judge func(*Item) (result Result, refused bool)) (r refusals[Result]) {
	place := -1
	*items = slices.DeleteFunc(*items, func(item Item) bool {
		place++
		result, refused := judge(&item)
		if refused {
			r.results, r.places = append(r.results, result), append(r.places, place)
		}
		return refused
	})
	r.all = len(*items) == 0 && len(r.results) > 0
	return r
}

// among returns the handler's results with the refusals in their places.
func (r refusals[Result]) among(handled []Result) []Result {
	if len(r.results) == 0 {
		return handled
	}
	merged := make([]Result, 0, len(handled)+len(r.results))
	for i, result := range r.results {
		before := min(max(0, r.places[i]-len(merged)), len(handled))
		merged, handled = append(append(merged, handled[:before]...), result), handled[before:]
	}
	return append(merged, handled...)
}

// sift is the rule of most requests: the handler gets the items that check
// passes, and the others get a refusal with its code in the same list of results.
func sift[Item, Result any, Response kmsg.Response](
	items *[]Item, results func(Response) *[]Result, check func(*Item) int16, refusal func(*Item, int16) Result,
) ruling {
	refused := takeOut(items, func(item *Item) (result Result, refused bool) {
		if code := check(item); code != 0 {
			return refusal(item, code), true
		}
		return result, false
	})
	r := admit()
	switch {
	case len(refused.results) == 0:
		return r
	case refused.all:
		r.outcome = answered
	}
	return then(r, func(response Response) {
		list := results(response)
		*list = refused.among(*list)
	})
}

func each[Item, Result any](items []Item, result func(Item) Result) []Result {
	results := make([]Result, len(items))
	for i := range items {
		results[i] = result(items[i])
	}
	return results
}

// without returns a copy that lacks the hidden items.
func without[Item any](items []Item, hidden func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), hidden)
}
