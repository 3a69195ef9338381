package live

import (
	"bytes"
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
	address, err := controlAddress(string(r))
	if err != nil {
		return answer, err
	}
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequest(method, "http://"+address+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, Timeout: controlTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("no `kafsim serve` answers at %s: give --control the address that it printed (%w)", address, errors.Unwrap(err))
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	decoder := json.NewDecoder(io.LimitReader(response.Body, answerSizeMax))
	var refusal errorBody
	switch {
	case response.StatusCode == http.StatusOK && decoder.Decode(&answer) == nil:
		return answer, nil
	case response.StatusCode != http.StatusOK && decoder.Decode(&refusal) == nil && refusal.Error != "":
		return answer, errors.New(refusal.Error)
	}
	return answer, fmt.Errorf("what answers at %s is not `kafsim serve`", address)
}
