package record

import (
	"errors"

	"github.com/klauspost/compress/zstd"
)

// IsTooLarge reports whether an error says that a batch inflates beyond DecompressedSizeMax.
func IsTooLarge(err error) bool {
	return errors.Is(err, errTooLarge) || errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded)
}
