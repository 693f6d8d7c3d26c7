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

func TestRulesShareFieldsAndCountInDecimal(t *testing.T) {
	got, err := parseRules([]byte("a: &dead {when: dead_jobs, at_least: 010}\nb: {<<: *dead, queue: 007}\nc: *dead"))
	want := []Rule{
		{Name: "a", When: DeadJobs, AtLeast: 10},
		{Name: "b", When: DeadJobs, AtLeast: 10, Queue: "007"},
		{Name: "c", When: DeadJobs, AtLeast: 10},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadRulesNameTheLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "no rules",
		"a:\n  when: slow":                     `line 1: rule "a": the condition is "slow"`,
		"a:\n  when: run_time":                 "run_time needs longer_than",
		"a:\n  when: dead_jobs\n  percent: 5":  "percent does not apply to dead_jobs",
		"a:\n  when: queue_wait\n  longer: 5m": `line 3: rule "a": there is no field "longer"`,
		"a:\n  when: queue_wait\n  longer_than: 300":  `line 3: rule "a": longer_than is "300", and must be a time`,
		"a: {when: dead_jobs, at_least: 2.5}":         "must be a whole number",
		"a: {when: failure_rate, percent: 0}":         "must be a number above 0",
		"a:\n  when: queue_wait\n  queue:":            `line 3: rule "a": queue needs one value`,
		"a: {when: queue_wait, queue: [x, y]}":        "queue needs one value",
		"a: dead_jobs":                                "needs fields indented below it",
		"- when: dead_jobs":                           "this is a list",
		"a: {when: failure_rate, percent: NaN}":       "percent must be under 100",
		"a: {when: dead_jobs}\na: {when: queue_wait}": `line 2: the rule on line 1 is also named "a"`,
		"a: {when: dead_jobs}\n---\nb: {}":            "second YAML document",
	} {
		if _, err := parseRules([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", text, err, want)
		}
	}
}
