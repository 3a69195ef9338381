package script

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const clientID = "script"

var errHangup = errors.New("the broker closed the connection")

// connection sends requests in exactly the version that they name, and retries nothing.
type connection struct {
	stream io.ReadWriteCloser
	sent   int32
}

func (c *connection) close() { _ = c.stream.Close() } // nothing more is wanted of it

func (c *connection) send(request kmsg.Request) error {
	c.sent++
	if _, err := c.stream.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, c.sent)); err != nil {
		return errHangup
	}
	return nil
}

func (c *connection) read(size uint32) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(c.stream, data)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		err = errHangup
	}
	return data, err
}

// receive reads the answer to the latest request.
func (c *connection) receive(request kmsg.Request) (kmsg.Response, error) {
	size, err := c.read(4)
	if err != nil {
		return nil, err
	}
	frame, err := c.read(binary.BigEndian.Uint32(size))
	if err != nil {
		return nil, err
	}
	reader, response := kbin.Reader{Src: frame}, request.ResponseKind()
	if correlationID := reader.Int32(); correlationID != c.sent {
		return nil, fmt.Errorf("an answer to request %d came in place of one to %d", correlationID, c.sent)
	}
	if request.Key() == kmsg.ApiVersions.Int16() {
		if peek := reader; peek.Int16() == kerr.UnsupportedVersion.Code {
			response.SetVersion(0)
		}
	} else if response.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	return response, response.ReadFrom(reader.Src)
}

func (c *connection) exchange(request kmsg.Request) (kmsg.Response, error) {
	if err := c.send(request); err != nil {
		return nil, err
	}
	return c.receive(request)
}

func (c *connection) logIn(user string) error {
	if _, err := c.exchange(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}); err != nil {
		return err
	}
	response, err := c.exchange(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00" + user + "\x00" + Password(user))})
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.(*kmsg.SASLAuthenticateResponse).ErrorCode)
}
