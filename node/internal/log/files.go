package log

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/disk"
)

// In the store's directory.
const (
	highWatermarksName = "replication-offset-checkpoint"
	recoveryPointsName = "recovery-point-offset-checkpoint"
	startOffsetsName   = "log-start-offset-checkpoint"
	cleanedOffsetsName = "cleaner-offset-checkpoint"
	cleanShutdownName  = ".kafka_cleanshutdown"
)

// In a partition's directory. Each suffix follows an offset.
const (
	epochsName   = "leader-epoch-checkpoint"
	metadataName = "partition.metadata"
	// gapsName is an empty file that Kafka does not have. The CRC leaves out a batch's
	// base offset, so in a log without this file recovery takes a gap for damage.
	gapsName = "offset-gaps"

	logSuffix          = ".log"
	offsetIndexSuffix  = ".index"
	timeIndexSuffix    = ".timeindex"
	abortedIndexSuffix = ".txnindex"
	snapshotSuffix     = ".snapshot"
	cleanedSuffix      = ".log.cleaned"
	swapSuffix         = ".log.swap"
)

func offsetPath(directory string, offset int64, suffix string) string {
	const zeros = "00000000000000000000"
	digits := strconv.FormatInt(offset, 10)
	return directory + "/" + zeros[len(digits):] + digits + suffix
}

// listOffsets returns the offsets that name a directory's files of one kind, in order.
func listOffsets(files *disk.FS, directory, suffix string) (offsets []int64) {
	for _, name := range files.Files(directory) {
		if digits, ok := strings.CutSuffix(name, suffix); ok {
			if offset, err := strconv.ParseUint(digits, 10, 63); err == nil {
				offsets = append(offsets, int64(offset))
			}
		}
	}
	return offsets
}

// removeAbove removes the files of these kinds that are named after a higher
// offset. The highest goes first, so that a power loss leaves no hole.
func removeAbove(files *disk.FS, directory string, limit int64, suffixes ...string) error {
	for _, suffix := range suffixes {
		for _, offset := range slices.Backward(listOffsets(files, directory, suffix)) {
			if offset <= limit {
				break
			}
			if err := files.Remove(offsetPath(directory, offset, suffix)); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeSegment removes a segment's files, the batches last, and the snapshot taken where it begins.
func removeSegment(files *disk.FS, directory string, baseOffset int64) error {
	for _, suffix := range [...]string{offsetIndexSuffix, timeIndexSuffix, abortedIndexSuffix, logSuffix, snapshotSuffix} {
		if err := files.Remove(offsetPath(directory, baseOffset, suffix)); err != nil {
			return err
		}
	}
	return nil
}

// readOptional reads a file, taking a missing one as empty.
func readOptional(files *disk.FS, path string) ([]byte, error) {
	content, err := files.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// replaceIfChanged gives a file this content, and reports whether that took a write.
func replaceIfChanged(files *disk.FS, path string, content []byte) (bool, error) {
	current, err := readOptional(files, path)
	if err != nil || slices.Equal(current, content) {
		return false, err
	}
	return true, files.ReplaceFile(path, content)
}

const metadataPrefix = "version: 0\ntopic_id: "

func encodeMetadata(topicID [16]byte) []byte {
	return base64.RawURLEncoding.AppendEncode([]byte(metadataPrefix), topicID[:])
}

func decodeMetadata(content []byte) (topicID [16]byte, ok bool) {
	text, ok := strings.CutPrefix(string(content), metadataPrefix)
	id, err := base64.RawURLEncoding.DecodeString(text)
	if !ok || err != nil || len(id) != len(topicID) {
		return topicID, false
	}
	return [16]byte(id), true
}
