package shardlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Set is all shards of one task, each of which has ended.
type Set struct {
	// Header is that of shard 0.
	Header Header
	paths  []string // by index
}

// Gather finds the shards below some directories. Its error names each that is
// missing, doubled, unfinished, or from other work than most.
func Gather(roots []string) (*Set, error) {
	paths, err := find(roots)
	if err != nil {
		return nil, err
	}
	var (
		found    []*reader
		problems []error
	)
	for _, path := range paths {
		r, err := openReader(path)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		if err := r.skim(); err != nil && !errors.Is(err, errDamaged) {
			problems = append(problems, err)
		}
		r.close()
		r.lines, found = nil, append(found, r)
	}
	if len(found) == 0 {
		return nil, errors.Join(problems...)
	}
	set, misfits := arrange(found)
	return set, errors.Join(append(problems, misfits...)...)
}

func find(roots []string) (paths []string, err error) {
	var files []fs.FileInfo
	for _, root := range roots {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator) // or a link to a directory would not be followed
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if matches, _ := filepath.Match(filePattern, entry.Name()); !matches && path != root {
				return nil
			}
			info, err := os.Stat(path)
			if err == nil && info.Mode().IsRegular() && !slices.ContainsFunc(files, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }) {
				paths, files = append(paths, path), append(files, info)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("there is no %s in %s: each run with --shard writes one into its --out", filePattern, strings.Join(roots, ", "))
	}
	return paths, nil
}

func arrange(found []*reader) (set *Set, problems []error) {
	usual := commonest(found)
	set = &Set{paths: make([]string, usual.Count)}
	for _, r := range found {
		index := r.header.Index
		if difference := r.header.difference(usual); difference != "" {
			problems = append(problems, fmt.Errorf("%s does not belong with the others: %s", r.path, difference))
			continue
		}
		switch {
		case set.paths[index] != "":
			problems = append(problems, fmt.Errorf("shard %d is doubled: %s and %s", index, set.paths[index], r.path))
		case !r.ended:
			problems = append(problems, fmt.Errorf("shard %d has not ended, or %s is damaged: run it again with the same --out, and it resumes", index, r.path))
		}
		if set.paths[index] = r.path; index == 0 {
			set.Header = r.header
		}
	}
	var missing []string
	for index, path := range set.paths {
		if path == "" {
			missing = append(missing, strconv.Itoa(index))
		}
	}
	if len(missing) > 0 {
		problems = append(problems, fmt.Errorf("missing of %d shards: %s", usual.Count, strings.Join(missing, ", ")))
	}
	return set, problems
}

// commonest is a majority vote. Without a majority it is one of the headers.
func commonest(found []*reader) (leader Header) {
	votes := 0
	for _, r := range found {
		if votes == 0 {
			leader = r.header
		}
		if votes--; r.header.difference(leader) == "" {
			votes += 2
		}
	}
	return leader
}

// Item is a result and its place in the whole work.
type Item[R any] struct {
	Index  uint64
	Result *R
}

// Results yields the items of all shards in order. Those of a shard that ended early are left out.
func Results[R any](set *Set) iter.Seq2[Item[R], error] {
	return func(yield func(Item[R], error) bool) {
		var readers []*reader
		for _, path := range set.paths {
			r, err := openReader(path)
			if err != nil {
				yield(Item[R]{}, err)
				return
			}
			defer r.close()
			readers = append(readers, r)
		}
		for more := true; more; {
			more = false
			for _, r := range readers {
				index := r.next
				result, err := read[R](r)
				if errors.Is(err, io.EOF) {
					continue
				}
				if more = true; !yield(Item[R]{index, result}, err) || err != nil {
					return
				}
			}
		}
	}
}
