package journal_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/nic-rollouts/nic-rollouts/journal"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // The command line may still choose another.
		panic(err)
	}
	os.Exit(m.Run())
}

var kinds = []journal.Kind{
	journal.Asked, journal.Asked, journal.Asked, journal.Verified, journal.Verified,
	journal.Applied, journal.Waiting, journal.Rejected, journal.Drifted, journal.Restored, journal.Reset,
}

// history draws records whose outcomes name the latest intent or an earlier one.
func history(t *rapid.T) []journal.Record {
	records := make([]journal.Record, rapid.IntRange(0, 60).Draw(t, "length"))
	intents := []int64{0}
	for i := range records {
		record := journal.Record{Seq: int64(i + 1), Time: time.UnixMilli(int64(i)).UTC(), Kind: rapid.SampledFrom(kinds).Draw(t, "kind")}
		if record.Kind == journal.Asked {
			record.Intent = intent(rapid.Int32Range(0, 100).Draw(t, "weight"))
			record.Intent.Reason = rapid.SampledFrom([]journal.Reason{journal.ReasonStep, journal.ReasonRetry}).Draw(t, "reason")
			intents = append(intents, record.Seq)
		} else {
			record.Outcome.Intent = intents[max(0, len(intents)-1-rapid.IntRange(0, 1).Draw(t, "age"))]
		}
		records[i] = record
	}
	return records
}

func TestReplayIsTheSameWithAnyCompaction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := history(t)
		var compacted []journal.Record
		for i, record := range whole {
			keep := rapid.IntRange(0, 12).Draw(t, "keep")
			before := append(compacted, record) //nolint:gocritic // The earlier slice is not used again.
			compacted = journal.Compact(before, keep)
			require.Equal(t, journal.Replay(whole[:i+1]), journal.Replay(compacted))
			kept := min(keep, len(before))
			require.Equal(t, before[len(before)-kept:], compacted[len(compacted)-kept:])
		}
		configMap := &corev1.ConfigMap{}
		journal.Journal{Records: compacted}.Encode(configMap)
		decoded, err := journal.Decode(configMap)
		require.NoError(t, err)
		require.Equal(t, journal.Replay(whole), journal.Replay(decoded.Records))
	})
}

func TestOnlyTheLatestIntentsLatestOutcomeVerifies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := history(t)
		var latest int64
		verified := false
		for _, record := range records {
			switch {
			case record.Kind == journal.Asked:
				latest, verified = record.Seq, false
			case record.Kind == journal.Reset:
				latest, verified = 0, false
			case latest != 0 && record.Outcome.Intent == latest:
				verified = record.Kind == journal.Verified || record.Kind == journal.Restored
			}
		}
		require.Equal(t, verified, journal.Replay(records).Verified())
	})
}

// change appends one weight change as a release with tracing writes it.
func change(records []journal.Record, n int) []journal.Record {
	seq := int64(3*n + 1)
	asked := intent(int32(n % 101))
	asked.Revision, asked.Trace = "12", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	return append(records,
		journal.Record{Seq: seq, Kind: journal.Asked, Intent: asked},
		journal.Record{Seq: seq + 1, Kind: journal.Applied, Outcome: journal.Outcome{Intent: seq}},
		journal.Record{Seq: seq + 2, Kind: journal.Verified, Outcome: journal.Outcome{
			Intent: seq, Replicas: []string{"nginx-ingress-6f5f6fc97c-7jrnl", "nginx-ingress-6f5f6fc97c-wr442"},
		}})
}

func TestTenThousandChangesStaySmall(t *testing.T) {
	configMap := &corev1.ConfigMap{}
	var stored journal.Journal
	for n := range 10_000 {
		if stored.Records = change(stored.Records, n); n%50 != 49 {
			continue
		}
		stored.Encode(configMap)
		var err error
		stored, err = journal.Decode(configMap)
		require.NoError(t, err)
	}
	assert.Less(t, len(configMap.Data["records"]), 256<<10)
	assert.GreaterOrEqual(t, len(stored.Records), journal.Keep)
	assert.EqualValues(t, 30_000, journal.Replay(stored.Records).Seq)
}

func TestTheLargestIntentsStillFitAConfigMap(t *testing.T) {
	large := intent(1)
	large.Routes = nil
	for i := range journal.MaxRoutes {
		large.Routes = append(large.Routes, journal.Route{Kind: "Ingress", Name: fmt.Sprint("n", i), Path: strings.Repeat("\x01", 90)})
	}
	require.NoError(t, large.Validate())
	var stored journal.Journal
	for seq := range int64(240) {
		stored.Records = append(stored.Records, journal.Record{Seq: seq + 1, Kind: journal.Asked, Intent: large})
	}
	configMap := &corev1.ConfigMap{}
	stored.Encode(configMap)
	assert.Less(t, configMap.Size(), 1<<20)
	assert.True(t, journal.EntryOf(named(configMap)).Asks(large))
}

func named(configMap *corev1.ConfigMap) *corev1.ConfigMap {
	configMap.Name = journal.Name("shop")
	return configMap
}

func BenchmarkAppendToAFullJournal(b *testing.B) {
	var stored journal.Journal
	for n := range 80 {
		stored.Records = change(stored.Records, n)
	}
	configMap := &corev1.ConfigMap{}
	stored.Encode(configMap)
	for b.Loop() {
		decoded, err := journal.Decode(configMap)
		require.NoError(b, err)
		decoded.Encode(&corev1.ConfigMap{})
	}
}
