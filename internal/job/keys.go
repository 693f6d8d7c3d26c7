package job

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/codec"
)

// arguments are a job's decoded JSON without its zero values, so that the same arguments give the same
// keys whether a Go program, a schedule file or the command line spelled them.
type arguments struct{ value any }

func parseArguments(text []byte) (arguments, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return arguments{}, fmt.Errorf("the arguments are not JSON: %w", err)
	}
	return arguments{value}, nil
}

func (a arguments) field(name string) any {
	object, _ := a.value.(map[string]any)
	return object[name]
}

// text spells one field, or with an empty name all of the arguments.
func (a arguments) text(name string) string {
	value := a.value
	if name != "" {
		value = a.field(name)
	} else if object, ok := value.(map[string]any); ok {
		object = maps.Clone(object)
		maps.DeleteFunc(object, func(_ string, field any) bool { return isZero(field) })
		value = object
	}
	if isZero(value) {
		return ""
	}
	if text, ok := value.(string); ok {
		return text
	}
	return string(codec.EncodeOwn(value))
}

func isZero(value any) bool {
	return value == nil || value == "" || value == false || value == json.Number("0")
}

// gate names a limit or rate key. It stays readable unless a value is secret or long.
func (k *Kind) gate(sort, owner string, fields []string, args arguments) string {
	name := sort + "\t" + owner + "\t"
	for i, field := range fields {
		value := args.text(field)
		if slices.Contains(k.Secret, field) || len(value) > MaxName {
			value = "#" + Digest(value)
		} else if strings.ContainsAny(value, "\t\"#") {
			value = strconv.Quote(value)
		}
		if i > 0 {
			name += "\t"
		}
		name += value
	}
	return name
}

// The sorts of gate, with which their names start.
const (
	LimitGate = "limit"
	RateGate  = "rate"
)

func (k *Kind) limitOwner() string {
	if k.Group != "" {
		return k.Group
	}
	return k.Kind
}

// Gates returns the limit and rate keys of a job with these arguments. Each is empty if the kind has no
// such limit.
func (k *Kind) Gates(args []byte) (limit, rate string, err error) {
	parsed, err := parseArguments(args)
	limit, rate = k.gates(parsed)
	return limit, rate, err
}

func (k *Kind) gates(args arguments) (limit, rate string) {
	if k.Limit > 0 {
		limit = k.gate(LimitGate, k.limitOwner(), k.LimitBy, args)
	}
	if k.Rate > 0 {
		rate = k.gate(RateGate, k.Kind, k.RateBy, args)
	}
	return limit, rate
}

// Bypassed reports whether a job was enqueued without a limit that its kind has now.
func (k *Kind) Bypassed(m *Meta) bool {
	return k.Limit > 0 && m.Gate == "" || k.Rate > 0 && m.Rate == ""
}

// uniqueKey is scoped within the limit key, which decides the job's partition.
func (k *Kind) uniqueKey(gate, chosen string, args arguments) string {
	if !utf8.ValidString(chosen) { // JSON would spell all such bytes alike
		return Digest(string(codec.EncodeOwn([]string{k.Kind, gate})) + chosen)
	}
	if chosen != "" {
		return Digest(string(codec.EncodeOwn([]string{k.Kind, gate, "", chosen})))
	}
	parts := []string{k.Kind, gate}
	if k.UniqueBy == nil {
		parts = append(parts, args.text(""))
	}
	for _, field := range k.UniqueBy {
		parts = append(parts, args.text(field))
	}
	text := codec.EncodeOwn(parts)
	// Only the keys that need more have it, since stored jobs hold the others.
	if blurred := k.blurred(args); len(blurred) > 0 {
		text = append(text, codec.EncodeOwn(blurred)...)
	}
	return Digest(string(text))
}

// blurred returns the values of a unique key that [arguments.text] spells like others, by their places.
func (k *Kind) blurred(args arguments) map[string]any {
	if k.Nullable == nil {
		return nil
	}
	blurred := map[string]any{}
	object, isObject := args.value.(map[string]any)
	switch {
	case k.UniqueBy != nil:
		for _, field := range k.UniqueBy {
			if k.blurs(field, object[field], true) {
				blurred[field] = object[field]
			}
		}
	case isObject:
		isMap := slices.Contains(k.Nullable, codec.EveryEntry)
		for name, value := range object {
			if isMap && isZero(value) || k.blurs(name, value, false) {
				blurred[name] = value
			}
		}
	case k.blurs(codec.Whole, args.value, true):
		blurred[codec.Whole] = args.value
	}
	return blurred
}

// blurs reports whether a value would be taken for none or, where text is spelled bare, for one of another type.
func (k *Kind) blurs(place string, value any, bare bool) bool {
	untyped := slices.Contains(k.Nullable, place+codec.Untyped)
	if isZero(value) {
		return value != nil && (untyped || slices.Contains(k.Nullable, place))
	}
	text, isText := value.(string)
	if !isText || !untyped || !bare {
		return false
	}
	other, err := parseArguments([]byte(text))
	return err == nil && !isZero(other.value) && text[0] != '"' && string(codec.EncodeOwn(other.value)) == text
}

// Digest names a text in 32 hexadecimal digits.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
