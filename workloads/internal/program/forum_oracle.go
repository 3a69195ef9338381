package program

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/client"
)

// reckoning works out the forum's results with plain maps and lists, one record
// after the other. It uses nothing of the stream processor, not even its serdes.
type reckoning struct {
	words, windows  tally
	signed, reacted []checker.Row
}

// lane is what is known of one partition of the three inputs.
type lane struct {
	profiles           map[string]string  // by user
	posts, likes       map[string][]*note // by user
	lastPost, lastLike int64              // the latest times
	waiting            []*note            // posts that no like has joined so far
}

// note is a post or a like.
type note struct {
	user, text string
	time       int64
}

// tally is counts, and every value that they have had.
type tally struct {
	counts  map[string]int
	updates []checker.Row
}

func (t *tally) add(key string) {
	t.counts[key]++
	t.updates = append(t.updates, checker.Row{Key: key, Value: strconv.Itoa(t.counts[key])})
}

func (t *tally) expect(topic string, showKey func([]byte) string) []checker.Expected {
	var final []checker.Row
	for _, key := range slices.Sorted(maps.Keys(t.counts)) {
		final = append(final, checker.Row{Key: key, Value: strconv.Itoa(t.counts[key])})
	}
	show := func(key, value []byte) checker.Row { return checker.Row{Key: showKey(key), Value: showNumber(value)} }
	return []checker.Expected{{Topic: topic, Table: true, Rows: final, Show: show}, {Topic: topic, Rows: t.updates, Show: show}}
}

func (f *forum) evaluate(input []client.ConsumerRecord, _ map[string][]client.ConsumerRecord) []checker.Expected {
	r, lanes := reckoning{words: tally{counts: map[string]int{}}, windows: tally{counts: map[string]int{}}}, map[int32]*lane{}
	for _, record := range input {
		l := lanes[record.Partition.Index]
		if l == nil {
			l = &lane{profiles: map[string]string{}, posts: map[string][]*note{}, likes: map[string][]*note{}}
			lanes[record.Partition.Index] = l
		}
		switch n := (&note{string(record.Key), string(record.Value), record.Timestamp}); {
		case !utf8.Valid(record.Value):
		case record.Partition.Topic == f.posts:
			r.post(l, n)
		case record.Partition.Topic == f.likes:
			r.like(l, n)
		case record.Value == nil:
			delete(l.profiles, n.user)
		default:
			l.profiles[n.user] = " " + n.text
		}
	}
	asText := func(key, value []byte) checker.Row { return checker.Row{Key: string(key), Value: string(value)} }
	return slices.Concat(
		r.words.expect(wordCounts, func(key []byte) string { return string(key) }),
		r.windows.expect(activity, showWindow),
		[]checker.Expected{{Topic: signedPosts, Rows: r.signed, Show: asText}, {Topic: reactions, Rows: r.reacted, Show: asText}},
	)
}

func (r *reckoning) post(l *lane, post *note) {
	for word := range strings.FieldsSeq(post.text) {
		r.words.add(word)
	}
	l.lastPost = max(l.lastPost, post.time)
	for start := post.time - post.time%activityHop; start+activitySize > post.time; start -= activityHop {
		if start+activitySize+activityGrace > l.lastPost {
			r.windows.add(fmt.Sprintf("%s@%d", post.user, start))
		}
	}
	r.signed = append(r.signed, checker.Row{Key: post.user, Value: post.text + " |" + l.profiles[post.user]})

	r.giveUp(l)
	l.posts[post.user] = append(l.posts[post.user], post)
	before := len(r.reacted)
	for _, like := range l.likes[post.user] {
		if arePartners(post, like) && isKept(like, l.lastLike) {
			r.react(post, " "+like.text)
		}
	}
	switch {
	case len(r.reacted) > before:
	case post.time+likeAfter < max(l.lastPost, l.lastLike):
		r.react(post, "")
	default:
		l.waiting = append(l.waiting, post)
	}
}

func (r *reckoning) like(l *lane, like *note) {
	l.lastLike = max(l.lastLike, like.time)
	r.giveUp(l)
	l.likes[like.user] = append(l.likes[like.user], like)
	for _, post := range l.posts[like.user] {
		if arePartners(post, like) && isKept(post, l.lastPost) {
			r.react(post, " "+like.text)
			l.waiting = slices.DeleteFunc(l.waiting, func(n *note) bool { return n == post })
		}
	}
}

// giveUp passes on the posts that can wait no longer.
func (r *reckoning) giveUp(l *lane) {
	l.waiting = slices.DeleteFunc(l.waiting, func(post *note) bool {
		over := post.time+likeAfter+likeGrace < max(l.lastPost, l.lastLike)
		if over {
			r.react(post, "")
		}
		return over
	})
}

func (r *reckoning) react(post *note, like string) {
	r.reacted = append(r.reacted, checker.Row{Key: post.user, Value: post.text + " |" + like})
}

func arePartners(post, like *note) bool {
	return post.time-likeBefore <= like.time && like.time <= post.time+likeAfter
}

// isKept reports whether the join still remembers a note, given the latest time of its kind.
func isKept(n *note, latest int64) bool { return n.time+likeBefore+likeAfter+likeGrace > latest }

const numberBytes = 8

func showWindow(key []byte) string {
	cut := max(len(key)-numberBytes, 0)
	return string(key[:cut]) + "@" + showNumber(key[cut:])
}

func showNumber(data []byte) string {
	if len(data) != numberBytes {
		return fmt.Sprintf("%x", data)
	}
	return strconv.FormatUint(binary.BigEndian.Uint64(data), 10)
}
