package script_test

import (
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

const awkward = "it's \\ \x1f1\n\"é\""

func setOf(main, library string) *script.Set {
	files := fstest.MapFS{"main.lua": {Data: []byte(main)}, "lib/library.lua": {Data: []byte(library)}}
	return script.NewSet("test", files, script.Lua, script.Constants{"Awkward": awkward, "Table": map[string][]int{"a": {1, -2}}})
}

func eachPartition(t *testing.T, test func(*testing.T, *script.Partition)) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		test(t, must.Get(script.NewKeyspace(rdb, script.Options{})).First())
	})
}

type order struct {
	Notes      []string
	CustomerID string
	Urgent     bool
	Lines      []line
}

type line struct {
	Sizes []int
	Name  string
	Count int64
}

func TestARequestComesBackAsItWasSent(t *testing.T) {
	echo := script.New[order, order](setOf(`
local lines = {}
for i, line in ipairs(req.lines) do
  lines[i] = { name = line.name, count = line.count + 0, sizes = line.sizes }
end
return reply{ customer_id = req.customer_id, urgent = req.urgent, notes = req.notes, lines = lines }`, ""), "main.lua")
	eachPartition(t, func(t *testing.T, p *script.Partition) {
		for _, sent := range []order{
			{},
			{Urgent: true, Notes: []string{""}},
			{CustomerID: awkward, Notes: []string{"1", "2"}, Lines: []line{{Name: "a", Count: -1 << 40}, {[]int{3, 0}, "", 7}, {}}},
		} {
			if got, err := echo.Run(t.Context(), p, sent); err != nil || !reflect.DeepEqual(got, sent) {
				t.Errorf("got %+v (%v), want %+v", got, err, sent)
			}
		}
	})
}

type text struct{ Text string }

func TestSpansAndConstantsReachTheScript(t *testing.T) {
	type spans struct{ Some, None, Rest script.Span }
	join := script.New[spans, text](setOf(`
local function joined(span)
  return table.concat({ unpack(ARGV, span.first, span.last) }, ',') .. ';'
end
return reply{ text = joined(req.some) .. joined(req.none) .. joined(req.rest) .. go.Awkward .. (go.Table).a[2] }`, ""), "main.lua")
	eachPartition(t, func(t *testing.T, p *script.Partition) {
		got, err := join.Run(t.Context(), p, spans{Some: script.Span{"a", 1}, Rest: script.Span{"b", "c", "d"}})
		if want := "a,1;;b,c,d;" + awkward + "-2"; err != nil || got.Text != want {
			t.Errorf("got %q (%v), want %q", got.Text, err, want)
		}
	})
}

func TestAReplyOfTheWrongTypeIsAnError(t *testing.T) {
	type counted struct {
		Count int
		Names []string
	}
	eachPartition(t, func(t *testing.T, p *script.Partition) {
		for fields, want := range map[string]string{
			"count = '1', names = {}":         "count: got string for int",
			"count = nil, names = {}":         "count is missing",
			"count = false, names = {}":       "count: got <nil> for int",
			"count = 1, names = 'a'":          "names: got string for []string",
			"count = 1, names = { 'a', 2 }":   "names: item 2: got int64 for string",
			"count = 1, names = { 'a', {} } ": "names: item 2: got []interface {} for string",
		} {
			got, err := script.New[script.None, counted](setOf("return reply{ "+fields+" }", ""), "main.lua").Run(t.Context(), p, script.None{})
			if want = "the reply of test/main.lua: " + want; err == nil || err.Error() != want || got.Count != 0 {
				t.Errorf("%s gave %+v, %v, want %s", fields, got, err, want)
			}
		}
	})
}

func TestAScriptThatDisagreesWithGoIsNotLinked(t *testing.T) {
	for source, want := range map[string]string{
		"\nreturn reply{ text = req.txet }":              "test/main.lua:2: script_test.text has no field for req.txet",
		"return reply{ text = '' }":                      "it never reads text",
		"return reply{ txet = req.text }":                "it never sets text",
		"\n\nreturn reply{ text = req.text .. go.Nope }": "test/main.lua:3: there is no go.Nope",
		"--use absent\nreturn reply{ text = req.text }":  "there is no lib/absent.lua",
	} {
		set := setOf(source, "")
		script.New[text, text](set, "main.lua")
		if _, err := set.Programs(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", source, err, want)
		}
	}
}

const library = `local function unused_helper()
  return 'left out'
end

local function unused()
  return unused_helper()
end

local function break_down(how)
  if how == 'in Redis' then
    call('SET', base .. 'text', 'a')
    call('HGET', base .. 'text', 'a')
  end
  return how.missing.field
end
`

func TestAnErrorNamesItsFileAndLineAndAsksForARepair(t *testing.T) {
	broken := script.New[text, script.None](setOf("--use library\nbreak_down(req.text)", library), "main.lua")
	eachPartition(t, func(t *testing.T, p *script.Partition) {
		for how, want := range map[string]string{"in Redis": "test/lib/library.lua:12", "in Lua": "test/lib/library.lua:14"} {
			p.Redis.HDel(t.Context(), p.Key("meta"), "repair")
			_, err := broken.Run(t.Context(), p, text{how})
			if !script.IsFailure(err) || !strings.Contains(err.Error(), want) || !p.Redis.HExists(t.Context(), p.Key("meta"), "repair").Val() {
				t.Errorf("an error %s gave %v, want %s and a repair", how, err, want)
			}
		}
	})
}

func TestAScriptHasOnlyTheFunctionsThatItUses(t *testing.T) {
	set := setOf("--use library\n-- unused\nbreak_down(req.text)", library)
	script.New[text, script.None](set, "main.lua")
	source := must.Get(set.Programs())[0].Source()
	if strings.Contains(source, "function unused") || strings.Contains(source, "left out") || !strings.Contains(source, "function break_down") {
		t.Errorf("linked:\n%s", source)
	}
}

func TestALibraryThatIsUsedInABlockCanBeUsedAgainAfterIt(t *testing.T) {
	set := setOf("do\n  --use library\n  break_down(req.text)\nend\n--use library\n--use library\nbreak_down(req.text)", library)
	script.New[text, script.None](set, "main.lua")
	if source := must.Get(set.Programs())[0].Source(); strings.Count(source, "function break_down") != 2 {
		t.Errorf("linked:\n%s", source)
	}
}
