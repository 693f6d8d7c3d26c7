package monitor

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRulesFile(t *testing.T) {
	want := []Rule{
		{Name: "slow", When: RunTime, Kind: "import", LongerThan: 90 * time.Minute},
		{Name: "failing", When: FailureRate, Percent: 2.5, Window: time.Hour},
	}
	clean := "slow:\n  when: run_time\n  kind: import\n  longer_than: 1h30m\nfailing: {when: failure_rate, percent: 2.5, window: 1h}\n"
	for _, text := range []string{clean, "\uFEFF---\n" + clean + "---\n", strings.ReplaceAll(clean, "\n", "\r\n"), strings.Replace(clean, "2.5", "2.5 %", 1)} {
		if got, err := parseRules([]byte(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestBadRulesNameTheLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "no rules",
		"a:\n  when: slow":                     `line 1: rule "a": the condition is "slow"`,
		"a:\n  when: run_time":                 "run_time needs longer_than",
		"a:\n  when: dead_jobs\n  percent: 5":  "percent does not apply to dead_jobs",
		"a:\n  when: queue_wait\n  longer: 5m": "line 3: field longer not found",
		"a:\n  when: queue_wait\n  longer_than: 300":  "line 3: cannot unmarshal",
		"a: {when: failure_rate, percent: NaN}":       "percent must be under 100",
		"a: {when: dead_jobs}\na: {when: queue_wait}": `line 2: mapping key "a" already defined`,
		"a: {when: dead_jobs}\n---\nb: {}":            "second YAML document",
	} {
		if _, err := parseRules([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", text, err, want)
		}
	}
}
