package checker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

func TestAWitnessReadsAsASentenceInMilliseconds(t *testing.T) {
	s := newTranscript()
	s.now = time.Second + 123456*time.Nanosecond
	s.end(s.begin(alice, 0), history.Fail)
	s.pollCommitted(carol, 0, 1)
	anomalies := checker.Check(s.Finish()).Anomalies
	require.Len(t, anomalies, 1)
	assert.Equal(t, "carol read record 1 at offset 0 of orders-0 at 1.007s, although alice sent record 1 at 1.002s "+
		"and had it acknowledged at 1.003s for offset 0 of orders-0, in transaction 1 (aborted at 1.005s).", anomalies[0].String())
}

func TestWitnessesOfProcessingNameTheCommitAtFault(t *testing.T) {
	s := newTranscript()
	s.join(history.ExactlyOnce)
	s.write(alice, 0, 1, 2)
	s.process(carol, 0, 1)
	s.poll(carol, 1, 2, 3)
	s.commitOffset(carol, 3, history.OK)
	s.fetch(3)
	s.process(dave, 0, 1)
	s.finalRead(1, 2, 3)
	anomalies := checker.Check(s.Finish()).Anomalies
	require.Len(t, anomalies, 2)
	functions := func(anomaly checker.Anomaly) (all []history.Function) {
		for _, evidence := range anomaly.Witness {
			all = append(all, evidence.Function)
		}
		return all
	}
	twice, never := anomalies[0], anomalies[1]
	assert.Equal(t, []history.Function{history.OpProcessed, history.OpProcessed, history.OpCommitOffsets, history.OpFetchOffsets}, functions(twice))
	assert.Equal(t, []history.Function{history.OpSend, history.OpPoll, history.OpCommitOffsets}, functions(never))
	assert.Equal(t, 2, never.Count)
	assert.Contains(t, never.String(), "Group billing never processed offsets 1 to 2 of orders-0")
}

func TestWhatCannotBeJudgedIsNoPass(t *testing.T) {
	for reason, tell := range map[string]func(*transcript){
		"no transaction with an acknowledged write committed": func(s *transcript) {
			s.abort(s.begin(alice, 0))
			s.finalRead(gap, gap)
		},
		"the total is unknown, since the final read may lack amounts in orders-0": func(s *transcript) {
			s.write(alice, 0, 1)
			s.transfer(5, 6)
			s.poll(carol, 0, 1, 2)
		},
		"the final read may lack outputs of group billing": func(s *transcript) {
			s.join(history.ExactlyOnce)
			s.write(alice, 0)
			s.transform(0, history.Info)
			s.finalRead(1)
		},
	} {
		s := newTranscript()
		tell(s)
		result := checker.Check(s.Finish())
		assert.Empty(t, result.Anomalies)
		assert.Equal(t, reason, result.Inconclusive)
	}
}
