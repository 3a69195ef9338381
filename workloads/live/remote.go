package live

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/kafsim/kafsim/workloads/nemesis"
)

const answerSizeMax = 64 << 20

// Remote is the address that a server's Control returned. Its methods do what those of Server do.
type Remote string

// Inject is Server.Inject.
func (r Remote) Inject(fault nemesis.Fault) (Effect, error) {
	return call[Effect](r, http.MethodPost, "/inject", fault)
}

// Heal is Server.Heal.
func (r Remote) Heal(target nemesis.Target) ([]Effect, error) {
	answer, err := call[healedBody](r, http.MethodPost, "/heal", targetBody{target})
	return answer.Healed, err
}

// Restart is Server.Restart.
func (r Remote) Restart(target nemesis.Target) ([]string, error) {
	answer, err := call[restartedBody](r, http.MethodPost, "/restart", targetBody{target})
	return answer.Restarted, err
}

// Status is Server.Status.
func (r Remote) Status() (Status, error) {
	return call[Status](r, http.MethodGet, "/status", struct{}{})
}

func call[Answer, Question any](r Remote, method, path string, question Question) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	response, err := send(ctx, r, method, path, question)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	if json.NewDecoder(io.LimitReader(response.Body, answerSizeMax)).Decode(&answer) != nil {
		return answer, r.stranger()
	}
	return answer, nil
}

// send returns only a response whose status is OK.
func send[Question any](ctx context.Context, r Remote, method, path string, question Question) (*http.Response, error) {
	address, err := controlAddress(string(r))
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: controlTimeout},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no `kafsim serve` answers at %s: give --control the address that it printed (%w)", address, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	var refusal errorBody
	if json.NewDecoder(io.LimitReader(response.Body, answerSizeMax)).Decode(&refusal) == nil && refusal.Error != "" {
		return nil, errors.New(refusal.Error)
	}
	return nil, r.stranger()
}

func (r Remote) stranger() error { return fmt.Errorf("what answers at %s is not `kafsim serve`", r) }
