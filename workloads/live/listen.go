package live

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/workloads/live/internal/port"
)

const (
	loopback = "127.0.0.1"
	portMax  = 65535
)

// parseAddress reads HOST:PORT as the first of count ports. Without a host it means loopback.
func parseAddress(text string, count int) (netsim.Address, error) {
	host, digits, err := net.SplitHostPort(text)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	switch {
	case err != nil || portErr != nil:
		return netsim.Address{}, fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:9092", text)
	case int(number)+count-1 > portMax:
		return netsim.Address{}, fmt.Errorf("%d ports from %d up go past %d", count, number, portMax)
	}
	return netsim.Address{Host: cmp.Or(host, loopback), Port: int(number)}, nil
}

// nth is the address of a broker, counted from 0. Port zero stays zero.
func nth(first netsim.Address, index int) netsim.Address {
	if first.Port != 0 {
		first.Port += index
	}
	return first
}

// listen opens a port for each broker, and says how clients reach them.
func listen(options Options, brokers int) (listeners []*port.Port, advertised []netsim.Address, err error) {
	first, err := parseAddress(cmp.Or(options.Listen, ":0"), brokers)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	public, err := publicAddress(options.Advertise, first.Host, brokers)
	if err != nil {
		return nil, nil, fmt.Errorf("--advertise: %w", err)
	}
	for i := range brokers {
		listener, err := port.Listen(nth(first, i).String())
		if err != nil {
			closeAll(listeners)
			return nil, nil, fmt.Errorf("broker %d cannot have its port (port 0 picks free ones): %w", i+1, err)
		}
		address := nth(public, i)
		address.Port = cmp.Or(address.Port, listener.Addr().(*net.TCPAddr).Port)
		listeners, advertised = append(listeners, listener), append(advertised, address)
	}
	return listeners, advertised, nil
}

// publicAddress reads HOST or HOST:PORT. Port zero stands for the ports that are listened on.
func publicAddress(text, listening string, brokers int) (netsim.Address, error) {
	if text == "" {
		if ip, err := netip.ParseAddr(listening); err == nil && ip.IsUnspecified() {
			name, err := os.Hostname() // as Kafka does
			return netsim.Address{Host: name}, err
		}
		return netsim.Address{Host: listening}, nil
	}
	if _, err := netip.ParseAddr(text); err == nil || !strings.Contains(text, ":") {
		text = net.JoinHostPort(text, "0")
	}
	address, err := parseAddress(text, brokers)
	ip, ipErr := netip.ParseAddr(address.Host)
	if err == nil && (ip.IsUnspecified() || ipErr != nil && !isHostName(address.Host)) {
		err = fmt.Errorf("no client can connect to %q", address.Host)
	}
	return address, err
}

func isHostName(text string) bool {
	const lengthMax = 253
	return len(text) <= lengthMax && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}

func closeAll(listeners []*port.Port) {
	for _, listener := range listeners {
		_ = listener.Close() // it has served nobody
	}
}
