package bridge

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"

	"github.com/kafsim/kafsim/internal/wire"
)

// introduce tells the broker who connects, ahead of all that the client sends.
func (l *link) introduce() error {
	origin, err := originOf(l.socket)
	if err != nil {
		return err
	}
	frame := origin.Frame()
	l.bridge.hold(l, len(frame))
	l.requests <- request{frame: frame} // the queue is still empty
	return nil
}

func originOf(socket net.Conn) (origin wire.Origin, err error) {
	if origin.Host, _, err = net.SplitHostPort(socket.RemoteAddr().String()); err != nil {
		return origin, err
	}
	secured, ok := socket.(*tls.Conn)
	if !ok {
		return origin, nil
	}
	err = secured.Handshake()
	if chains := secured.ConnectionState().VerifiedChains; err == nil && len(chains) > 0 {
		var subject pkix.RDNSequence // in the certificate's own order, as Java spells it
		_, err = asn1.Unmarshal(chains[0][0].RawSubject, &subject)
		origin.Subject = subject.String()
	}
	return origin, err
}
