package scenario

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// Snapshot is a scenario with all that reports say of it, for a process that lacks its files.
// Like a case it holds no secret, and no choices: each seed's draw needs a snapshot of its own.
type Snapshot struct {
	Scenario json.RawMessage `json:"scenario"`
	Safety   []Setting       `json:"safety"`
	Ignored  []string        `json:"ignored,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	Varies   bool            `json:"varies,omitempty"`
}

// Snapshot returns that of s.
func (s *Scenario) Snapshot() (*Snapshot, error) {
	content, err := s.MarshalJSON()
	return &Snapshot{content, s.Safety, s.Ignored, s.Warnings, s.Varies()}, err
}

// Restore returns the scenario. If it varies, ForSeed gives what draws holds at that time.
func (s *Snapshot) Restore(draws map[uint64]*Scenario) (*Scenario, error) {
	restored, err := ParseJSON("", s.Scenario)
	if err != nil {
		return nil, err
	}
	restored.Safety, restored.Ignored, restored.Warnings = s.Safety, s.Ignored, s.Warnings
	if s.Varies {
		restored.variety = &variety{restored: draws}
	}
	return restored, nil
}

var errNotRestored = errors.New("the snapshot of this draw was not kept")

// Fingerprint tells apart scenarios that give different runs. Of one that varies it covers the first draws.
func (s *Scenario) Fingerprint() (string, error) {
	const draws = 100
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(s)
	for seed := uint64(0); err == nil && s.Varies() && seed < draws; seed++ {
		err = json.NewEncoder(hash).Encode(s.ForSeed(seed))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:6]), err
}
