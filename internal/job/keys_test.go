package job

import (
	"encoding/json"
	"testing"

	"github.com/baton/baton/internal/codec"
)

type keyed struct {
	User     int     `json:"user"`
	Name     string  `json:"name"`
	Dry      bool    `json:"dry"`
	Tags     []int   `json:"tags"`
	Active   *bool   `json:"active,omitempty"`
	Discount *int    `json:"discount,omitempty"`
	Note     *string `json:"note"`
	Value    any     `json:"value"`
}

func uniqueKind[A any](t *testing.T, by ...string) *Kind {
	t.Helper()
	args, err := codec.NewArgs[A]()
	if err != nil {
		t.Fatal(err)
	}
	return &Kind{Lane: Lane{Kind: "sync", Queue: "default"}, Shape: Shape{Fields: args.Fields(), Nullable: args.Nullable()}, Unique: true, UniqueBy: by}
}

func metaOf(t *testing.T, k *Kind, args, chosen string) (meta Meta) {
	t.Helper()
	template, err := k.Template(EnqueueOptions{UniqueKey: chosen})
	if err != nil {
		t.Fatal(err)
	}
	spec, err := template.Spec([]byte(args))
	if err == nil {
		err = json.Unmarshal([]byte(spec.Meta), &meta)
	}
	if err != nil {
		t.Fatal(err)
	}
	return meta
}

// The digests are those that the first release gives.
func TestUniqueKeysThatNeverCollidedAreUnchanged(t *testing.T) {
	limited := uniqueKind[keyed](t)
	limited.Limit, limited.LimitBy = 1, []string{"user", "name"}
	for _, c := range []struct {
		kind               *Kind
		args, chosen, want string
	}{
		{uniqueKind[keyed](t), `{"user":7,"name":"","dry":false,"tags":null,"note":null,"value":null}`, "", "43beac788a443c1b265b28bcb4dccfc1"},
		{uniqueKind[keyed](t), `{"user":0,"name":"1","tags":[0],"active":true,"note":"1","value":"1"}`, "", "2c5b5e6621b6b717b29f7a182278ff42"},
		{uniqueKind[keyed](t), `{"active":false}`, "mine", "580aa0f0cb83d39565c8292b0992f775"},
		{uniqueKind[keyed](t, "user", "name", "note"), `{"user":1,"name":"1","note":"1","active":false}`, "", "efc211b800212741941e3435ca8ed671"},
		{uniqueKind[keyed](t, "user", "dry", "note"), `{"user":0,"dry":false,"note":null}`, "", "5f3c6a0ee153cf8cfd20fd67c7677623"},
		{uniqueKind[keyed](t, "value"), `{"value":1}`, "", "40d1f823b49c8d683cb1c9a93144130c"},
		{uniqueKind[keyed](t, "value"), `{"value":"007"}`, "", "a4ff43dc516233c05a8f8417ece68d2a"},
		{uniqueKind[map[string]int](t), `{"b":2,"a":1}`, "", "67bbfb1c229dc36305301ef32a6b2f40"},
		{uniqueKind[string](t), `"1"`, "", "40d1f823b49c8d683cb1c9a93144130c"},
		{uniqueKind[int](t), `0`, "", "ff980023d0f5f8d2a5a3eeb739c2fb0f"},
		{uniqueKind[struct{}](t), `{}`, "", "0a19532295d81d5a2751b0339fbaa5c2"},
		{limited, `{"user":7,"name":"acme"}`, "", "caee288453b9b70e292bd43e4928b84c"},
	} {
		if got := metaOf(t, c.kind, c.args, c.chosen).Unique; got != c.want {
			t.Errorf("the key of %s by %q is %s, want %s", c.args, c.kind.UniqueBy, got, c.want)
		}
	}
}

func TestOnlyTheSameArgumentsShareAUniqueKey(t *testing.T) {
	values := [][]string{{`null`}, {`false`}, {`0`}, {`""`}, {`1`}, {`"1"`}, {`true`}, {`"true"`}, {`[1]`}, {`"[1]"`}, {`{}`}, {`"{}"`}, {`"\"1\""`}}
	var inField [][]string
	for _, value := range values {
		inField = append(inField, []string{`{"value":` + value[0] + `}`})
	}
	optional := [][]string{
		{`{"user":7}`, `{"user":7,"name":"","dry":false,"tags":null,"note":null,"value":null}`},
		{`{"user":7,"active":false}`, `{"active":false,"user":7,"name":"","note":null}`},
		{`{"user":7,"discount":0}`},
		{`{"user":7,"note":""}`},
		{`{"user":7,"discount":0,"active":false}`},
	}
	for _, c := range []struct {
		kind   *Kind
		groups [][]string // each holds spellings of the same arguments
	}{
		{uniqueKind[keyed](t), optional},
		{uniqueKind[keyed](t, "user", "active", "discount", "note"), optional},
		{uniqueKind[keyed](t), inField},
		{uniqueKind[keyed](t, "value"), inField},
		{uniqueKind[map[string]any](t), append(inField, []string{`{}`}, []string{`{"other":0}`})},
		{uniqueKind[any](t), append(values, []string{`{"":0}`}, []string{`{"a":0}`}, []string{`"{\"a\":0}"`})},
		{uniqueKind[*int](t), [][]string{{`null`}, {`0`}}},
	} {
		seen := map[string]string{}
		for _, group := range c.groups {
			key := metaOf(t, c.kind, group[0], "").Unique
			if twin, ok := seen[key]; ok {
				t.Errorf("by %q, %s has the key of %s", c.kind.UniqueBy, group[0], twin)
			}
			seen[key] = group[0]
			for _, args := range group[1:] {
				if metaOf(t, c.kind, args, "").Unique != key {
					t.Errorf("by %q, %s and %s have different keys", c.kind.UniqueBy, group[0], args)
				}
			}
		}
	}
}

func TestLimitAndRateKeysStillTakeZeroForAbsent(t *testing.T) {
	k := uniqueKind[keyed](t)
	k.Limit, k.LimitBy, k.Rate, k.RateBy = 1, []string{"active"}, 1, []string{"value"}
	if m := metaOf(t, k, `{"active":false,"value":"1"}`, ""); m.Gate != "limit\tsync\t" || m.Rate != "rate\tsync\t1" {
		t.Errorf("the keys are %q and %q", m.Gate, m.Rate)
	}
}
