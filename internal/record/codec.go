package record

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec is a way to compress a batch's records, numbered as on the wire.
type Codec int8

// Kafka's codecs.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = [...]string{None: "none", Gzip: "gzip", Snappy: "snappy", LZ4: "lz4", Zstd: "zstd"}

// String gives the name that compression.type uses.
func (c Codec) String() string {
	if c < None || c > Zstd {
		return "codec " + strconv.Itoa(int(c))
	}
	return codecNames[c]
}

// DecompressedSizeMax bounds the records of one batch, so that a few hostile bytes cannot fill the memory.
const DecompressedSizeMax = 64 << 20

var (
	errTooLarge     = errors.New("the records exceed " + strconv.Itoa(DecompressedSizeMax) + " bytes")
	errUnknownCodec = errors.New("no such codec")
)

// Codecs compresses and decompresses, with the same bytes on every CPU. The zero
// value is ready. Each compressor is costly to create, so it is made on first use
// and kept: hold on to one Codecs, and do not copy it or use it concurrently.
type Codecs struct {
	gzipWriter *gzip.Writer
	gzipReader *gzip.Reader
	lz4Writer  *lz4.Writer
	lz4Reader  *lz4.Reader
	zstdWriter *zstd.Encoder
	zstdReader *zstd.Decoder
	headers    headerStock
}

// Recode returns batch with its records compressed by codec: batch itself if they
// already are, or else a new one. It cannot fail for a Builder's batch and a known codec.
func (c *Codecs) Recode(batch Batch, codec Codec) (Batch, error) {
	if batch.Codec() == codec {
		return batch, nil
	}
	plain, err := c.decompress(batch.Codec(), batch[HeaderSize:])
	if err != nil {
		return nil, err
	}
	header := append(make([]byte, 0, HeaderSize+len(plain)/2), batch[:HeaderSize]...)
	recoded, err := c.compress(codec, header, plain)
	if err != nil {
		return nil, fmt.Errorf("%w: compress with %v: %w", ErrInvalid, codec, err)
	}
	recoded.putInt16(attributesAt, batch.Attributes()&^codecMask|int16(codec))
	recoded.seal()
	return slices.Clip(recoded), nil
}

// compress appends the compressed form of plain to out.
func (c *Codecs) compress(codec Codec, out, plain []byte) (Batch, error) {
	switch codec {
	case None:
		return append(out, plain...), nil
	case Gzip:
		if c.gzipWriter == nil {
			c.gzipWriter = gzip.NewWriter(nil)
		}
		return writeStream(c.gzipWriter, out, plain)
	case Snappy:
		return appendXerial(out, plain), nil
	case LZ4:
		return c.compressLZ4(out, plain)
	case Zstd:
		return c.compressZstd(out, plain)
	}
	return nil, errUnknownCodec
}

func (c *Codecs) decompress(codec Codec, packed []byte) (plain []byte, err error) {
	switch codec {
	case None:
		return packed, nil
	case Gzip:
		plain, err = c.decompressGzip(packed)
	case Snappy:
		plain, err = decompressSnappy(packed)
	case LZ4:
		plain, err = c.decompressLZ4(packed)
	case Zstd:
		plain, err = c.decompressZstd(packed)
	default:
		err = errUnknownCodec
	}
	if err != nil {
		return nil, fmt.Errorf("%w with %v: %w", ErrDecompress, codec, err)
	}
	return plain, nil
}

func (c *Codecs) decompressGzip(packed []byte) ([]byte, error) {
	if c.gzipReader == nil {
		c.gzipReader = new(gzip.Reader)
	}
	if err := c.gzipReader.Reset(bytes.NewReader(packed)); err != nil {
		return nil, err
	}
	return readStream(c.gzipReader)
}

func (c *Codecs) compressLZ4(out, plain []byte) ([]byte, error) {
	if c.lz4Writer == nil {
		writer := lz4.NewWriter(nil)
		if err := writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)); err != nil {
			return nil, err
		}
		c.lz4Writer = writer
	}
	return writeStream(c.lz4Writer, out, plain)
}

func (c *Codecs) decompressLZ4(packed []byte) ([]byte, error) {
	if c.lz4Reader == nil {
		c.lz4Reader = lz4.NewReader(nil)
	}
	c.lz4Reader.Reset(bytes.NewReader(packed))
	return readStream(c.lz4Reader)
}

func (c *Codecs) compressZstd(out, plain []byte) (_ []byte, err error) {
	if c.zstdWriter == nil {
		c.zstdWriter, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		if err != nil {
			return nil, err
		}
	}
	return c.zstdWriter.EncodeAll(plain, out), nil
}

func (c *Codecs) decompressZstd(packed []byte) (_ []byte, err error) {
	if c.zstdReader == nil {
		c.zstdReader, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(DecompressedSizeMax))
		if err != nil {
			return nil, err
		}
	}
	return c.zstdReader.DecodeAll(packed, nil)
}

type streamWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func writeStream(writer streamWriter, out, plain []byte) ([]byte, error) {
	buffer := bytes.NewBuffer(out)
	writer.Reset(buffer)
	if _, err := writer.Write(plain); err != nil {
		return nil, err
	}
	err := writer.Close()
	return buffer.Bytes(), err
}

func readStream(stream io.Reader) ([]byte, error) {
	plain, err := io.ReadAll(io.LimitReader(stream, DecompressedSizeMax+1))
	if len(plain) > DecompressedSizeMax {
		return nil, errTooLarge
	}
	return plain, err
}
