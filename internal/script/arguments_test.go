package script_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/must"
)

type values struct{ Values []string }

func TestARequestOfAnyLengthComesBackAsItWasSent(t *testing.T) {
	echo := script.New[values, values](setOf("return reply{ values = req.values }", ""), "main.lua")
	eachPartition(t, func(t *testing.T, p *script.Partition) {
		for _, n := range []int{script.MaxValues - 2, script.MaxValues - 1, script.MaxValues, 3 * script.MaxValues} {
			sent := make([]string, n)
			for i := range sent {
				sent[i] = []string{"", awkward + "\x00\xff", strconv.Itoa(i)}[i%3]
			}
			sent[n-1] = strings.Repeat("long", 20_000)
			if got, err := echo.Run(t.Context(), p, values{sent}); err != nil || !slices.Equal(got.Values, sent) {
				t.Errorf("sent %d values, and got %d (%v)", n, len(got.Values), err)
			}
		}
	})
}

func TestAnyNumberOfFieldsAreRead(t *testing.T) {
	eachPartition(t, func(t *testing.T, p *script.Partition) {
		must.OK(t, p.Redis.HSet(t.Context(), p.Key("hash"), "last", "value").Err())
		got := must.Get(p.Fields(t.Context(), "hash", append(make([]string, 7000), "last")))
		if len(got) != 7001 || got[7000] != "value" {
			t.Errorf("got %d values, of which the last is %q", len(got), got[len(got)-1])
		}
	})
}

func TestScriptsAndGoSpellAKeyAlike(t *testing.T) {
	keys := script.New[values, values](setOf("return reply{ values = { key_of('', req.values[1]), key_of('a:', req.values[1] .. ':b') } }", ""), "main.lua")
	eachPartition(t, func(t *testing.T, p *script.Partition) {
		const name = "%1}{}"
		got := must.Get(keys.Run(t.Context(), p, values{[]string{name}})).Values
		if want := []string{p.Key(name), p.Key("a:" + name + ":b")}; !slices.Equal(got, want) || strings.Count(got[0], "}") != 1 {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAKeyMadeFromANameWithoutEscapingIsRefused(t *testing.T) {
	set := setOf("return reply{ values = { base .. 'tag:' .. req.values[1] } }", "")
	script.New[values, values](set, "main.lua")
	if _, err := set.Programs(); err == nil || !strings.Contains(err.Error(), "main.lua:1: a key whose name is not a constant") {
		t.Fatalf("linking gave %v", err)
	}
}
