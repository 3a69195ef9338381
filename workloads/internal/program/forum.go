package program

import (
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/sim"
)

// The forum's outputs.
const (
	wordCounts  = "word-counts"  // how often each word was posted
	activity    = "activity"     // how many posts each user made in each hopping window
	signedPosts = "signed-posts" // each post with its author's profile at the time
	reactions   = "reactions"    // each post with the likes of its author that are close in time
)

// The forum's spans, in milliseconds. Some posts are later than they allow.
const (
	activitySize, activityHop, activityGrace = 4000, 2000, 1000
	likeBefore, likeAfter, likeGrace         = 200, 500, 1500

	latePercent, latenessMax = 10, 8000
	deletedPercent           = 10
	postWordsMax             = 3
)

const vocabulary = "the log is an ordered record of what happened and when so replay it to get any table back"

// forum is the application of the program streams. All three inputs are text, by user.
type forum struct {
	posts, likes, users string // topics
	words               []string
}

func newForum(rig *Rig) *streaming {
	topics := rig.Scenario.Topics
	f := &forum{posts: topics[0].Name, likes: topics[1].Name, users: topics[2].Name, words: strings.Fields(vocabulary)}
	return newStreaming(rig, streamJob{topology: f.topology, record: f.record, evaluate: f.evaluate})
}

func (f *forum) topology(*instance) *streams.Topology {
	const ms = time.Millisecond
	text, t := streams.As(serde.String{}, serde.String{}), streams.NewTopology()
	posts, likes, users := streams.From(t, f.posts, text), streams.From(t, f.likes, text), streams.TableFrom(t, f.users, "users", text)

	words := streams.FlatMapValues(posts, func(_, post string) []string { return strings.Fields(post) })
	byWord := streams.GroupBy(words, "words", func(_, word string) string { return word }, text)
	streams.Count(byWord, wordCounts).To(wordCounts, streams.As(serde.String{}, serde.Integer[int64]{}))

	windows := streams.Windows{Size: activitySize * ms, Advance: activityHop * ms, Grace: activityGrace * ms}
	streams.Count(streams.WindowedBy(posts.GroupByKey("authors", text), windows), activity).
		To(activity, streams.As(streams.WindowedSerde(serde.String{}, windows.Size), serde.Integer[int64]{}))

	beside := func(post string, other *string) string {
		if other == nil {
			return post + " |"
		}
		return post + " | " + *other
	}
	streams.JoinTable(posts, users, streams.Left, "signing", text, func(_, post string, user *string) string { return beside(post, user) }).To(signedPosts, text)
	streams.JoinStreams(posts, likes, streams.Join[string, string, string]{
		Name: reactions, Kind: streams.Left, Before: likeBefore * ms, After: likeAfter * ms, Grace: likeGrace * ms,
		Key: serde.String{}, Left: serde.String{}, Right: serde.String{},
	}, func(_ string, post, like *string) string { return beside(*post, like) }).To(reactions, text)
	return t
}

func (f *forum) record(w *writer, topic string) (client.Record, bool) {
	id, random := w.rig.Recorder.NextRecord(), w.random
	r := client.Record{Topic: topic, Key: w.payloads.next(topic, id).Key, Value: strconv.AppendInt([]byte("no."), int64(id), 10), Timestamp: w.process.WallMillis()}
	if random.Percent(latePercent) {
		r.Timestamp -= int64(random.Int(latenessMax))
	}
	switch {
	case random.Percent(w.rig.Scenario.Workload.Garbage):
		r.Value = append(r.Value, 0xff) // which no text in UTF-8 has
	case topic == f.users && random.Percent(deletedPercent):
		r.Value = nil
	case topic == f.posts:
		r.Value = []byte(sim.Pick(random, f.words))
		for range random.Int(postWordsMax) {
			r.Value = append(append(r.Value, ' '), sim.Pick(random, f.words)...)
		}
	}
	return r, true
}
