package live

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/kafsim/kafsim/workloads/live/internal/pace"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

const (
	controlBodySizeMax = 64 << 10
	controlTimeout     = 30 * time.Second
)

// The bodies of the control API, beside nemesis.Fault, Effect and Status.
type (
	targetBody struct {
		Target nemesis.Target `json:"target,omitempty"`
	}
	healedBody struct {
		Healed []Effect `json:"healed"`
	}
	restartedBody struct {
		Restarted []string `json:"restarted"`
	}
	errorBody struct {
		Error string `json:"error"`
	}
)

// Control opens the HTTP API for faults and SQL until the server stops, and returns its address.
// That must be on loopback, since the API has no password. Port 0 picks a free one.
func (s *Server) Control(address string) (string, error) {
	address, err := controlAddress(address)
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		status, err := s.Status()
		respond(w, status, err)
	})
	routes.Handle("POST /inject", post(s.Inject))
	routes.Handle("POST /heal", post(func(body targetBody) (healedBody, error) {
		effects, err := s.Heal(body.Target)
		return healedBody{effects}, err
	}))
	routes.Handle("POST /restart", post(func(body targetBody) (restartedBody, error) {
		machines, err := s.Restart(body.Target)
		return restartedBody{machines}, err
	}))
	routes.HandleFunc("POST /sql", s.serveSQL)
	api := &http.Server{Handler: refuseBrowsers(routes), ReadTimeout: controlTimeout, WriteTimeout: controlTimeout, MaxHeaderBytes: controlBodySizeMax}
	go api.Serve(listener) //nolint:errcheck // it returns when it is closed
	go func() {
		<-s.Done()
		_ = api.Close() // it fails only if the listener is closed already
	}()
	return listener.Addr().String(), nil
}

// controlAddress checks that HOST:PORT is on loopback, without asking any name server.
func controlAddress(text string) (string, error) {
	address, err := parseAddress(strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/"), 1)
	switch {
	case err != nil:
		return "", err
	case !isLoopback(address.Host):
		return "", fmt.Errorf("%s is not a loopback address, and the fault API has no password", address.Host)
	case strings.EqualFold(address.Host, "localhost"):
		address.Host = loopback
	}
	return address.String(), nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// refuseBrowsers keeps web pages out, in three independent ways. A browser marks
// a page's requests with Origin or Sec-Fetch-Site. A page that rebinds its own
// name to loopback still sends that name as Host. And a page may send JSON to
// another origin only after a preflight, which is never granted.
func refuseBrowsers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]")
		}
		mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		switch {
		case r.Header["Origin"] != nil || r.Header["Sec-Fetch-Site"] != nil || r.Header["Referer"] != nil:
			writeJSON(w, http.StatusForbidden, errorBody{"web pages may not call this API"})
		case !isLoopback(host):
			writeJSON(w, http.StatusForbidden, errorBody{"the Host must be a loopback address or localhost"})
		case r.Method == http.MethodPost && mediaType != "application/json":
			writeJSON(w, http.StatusUnsupportedMediaType, errorBody{"the Content-Type must be application/json"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func post[Request, Response any](handle func(Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if request := new(Request); readBody(w, r, controlBodySizeMax, request) {
			response, err := handle(*request)
			respond(w, response, err)
		}
	}
}

// readBody answers the caller itself if it fails.
func readBody[Request any](w http.ResponseWriter, r *http.Request, sizeMax int64, request *Request) bool {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, sizeMax))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(request)
	if err != nil {
		writeJSON(w, http.StatusBadRequest, errorBody{"the body is not the JSON object that was expected: " + err.Error()})
	}
	return err == nil
}

func respond[Body any](w http.ResponseWriter, body Body, err error) {
	switch {
	case errors.Is(err, pace.ErrStopped):
		writeJSON(w, http.StatusServiceUnavailable, errorBody{err.Error()})
	case err != nil:
		writeJSON(w, http.StatusBadRequest, errorBody{err.Error()})
	default:
		writeJSON(w, http.StatusOK, body)
	}
}

func writeJSON[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
}
