package column

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func isTime(t reflect.Type) bool { return t == reflect.TypeFor[time.Time]() }

func TestANameMayHoldAComma(t *testing.T) {
	for tag, want := range map[string]Field{
		"Cost, net":             {Name: "Cost, net"},
		"Cost, net, EUR,number": {Name: "Cost, net, EUR", Number: true},
		"'a,b',maybemissing":    {Name: "a,b", MayBeMissing: true},
		"'Phone, number'":       {Name: "Phone, number"},
		"'90s":                  {Name: "'90s"},
		",optional":             {MayBeEmpty: true, MayBeMissing: true},
		"-,":                    {Name: "-"},
	} {
		var got Field
		err := got.setTag(tag)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", tag, got, err)
		}
	}
	for _, tag := range []string{"name,optinal", "name, optional", "name,optional,nonempty"} {
		if new(Field).setTag(tag) == nil {
			t.Errorf("%s is accepted", tag)
		}
	}
}

type address struct{ City string }

func TestEmbeddedFieldsAreListedOrRefused(t *testing.T) {
	fields, err := Fields(reflect.TypeFor[struct {
		ID int
		address
		time.Time
	}](), isTime)
	if err != nil || len(fields) != 3 || fields[1].Name != "City" || !reflect.DeepEqual(fields[1].Index, []int{1, 0}) || fields[2].Name != "Time" {
		t.Errorf("got %+v, %v", fields, err)
	}
	_, err = Fields(reflect.TypeFor[struct{ *address }](), isTime)
	if err == nil || !strings.Contains(err.Error(), "embed column.address itself") {
		t.Errorf("an embedded pointer: got %v", err)
	}
}

func TestMistakesInAListAreNamed(t *testing.T) {
	for want, columns := range map[string][]Column{
		"there is none": nil,
		"has no Key":    {{Type: Text}},
		"two of":        {{Key: "a", Type: Text}, {Key: "a", Type: Date}},
		`Type "money"`:  {{Key: "a", Type: "money"}},
	} {
		err := Check(columns)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
