package codec

import (
	"encoding/json"
	"net/netip"
	"slices"
	"testing"
	"time"

	gojson "github.com/goccy/go-json"
)

type employee struct {
	ID     int     `json:"id"`
	Name   string  `json:"name"`
	Email  string  `json:"email"`
	Salary float64 `json:"salary"`
	Active bool    `json:"active"`
}

type batch struct {
	N         int        `json:"n"`
	Employees []employee `json:"employees,omitempty"`
}

// BenchmarkArgs sets the checked calls beside the unchecked ones of the libraries.
func BenchmarkArgs(b *testing.B) {
	ada := employee{1815, "Ada Lovelace", "ada@example.com", 48000.5, true}
	measure(b, "tiny", batch{N: 12345})
	measure(b, "small", ada)
	measure(b, "10KiB", batch{1, slices.Repeat([]employee{ada}, 115)})
	measure(b, "time", struct {
		employee
		At time.Time
	}{ada, time.Now()})
	measure(b, "custom", struct {
		employee
		From netip.Prefix
	}{ada, netip.MustParsePrefix("192.0.2.0/24")})
	measure(b, "float32", struct {
		employee
		Share float32
	}{ada, 0.5})
}

func measure[A any](b *testing.B, name string, value A) {
	args := mustArgs[A](b)
	encoded, _ := json.Marshal(&value)
	text := string(encoded)
	run := func(call string, do func() error) {
		b.Run(name+"/"+call, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := do(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("Marshal", func() error { _, err := json.Marshal(&value); return err })
	run("Encode", func() error { _, err := args.Encode(&value); return err })
	run("Unmarshal", func() error { return gojson.Unmarshal([]byte(text), new(A)) })
	run("Decode", func() error { return args.Decode(text, new(A)) })
}

func mustArgs[A any](t testing.TB, retired ...string) *Args[A] {
	t.Helper()
	args, err := NewArgs[A](retired...)
	if err != nil {
		t.Fatal(err)
	}
	return args
}
