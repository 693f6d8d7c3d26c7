package script

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
)

// MaxArguments is the most that any request has, its command included. Some hosted servers refuse 4,000.
const MaxArguments = 3000

// MaxValues is how many of them may be values, which leaves room for the command and its keys.
const MaxValues = MaxArguments - 10

// fit returns a script's arguments as they are, unless they are MaxValues or more. Then the last of exactly
// MaxValues holds all the rest, each after its length, and lib/prelude.lua spreads them out again.
func fit(args []any) []any {
	const last = MaxValues - 1
	if len(args) <= last {
		return args
	}
	packed := make([]byte, 0, 16*(len(args)-last))
	for _, arg := range args[last:] {
		at := len(packed)
		packed = appendArgument(append(packed, 0, 0, 0, 0), arg)
		binary.BigEndian.PutUint32(packed[at:], uint32(len(packed)-at-4))
	}
	return append(args[:last], packed)
}

// appendArgument spells a value as go-redis would.
func appendArgument(text []byte, arg any) []byte {
	switch arg := arg.(type) {
	case string:
		return append(text, arg...)
	case *string:
		return append(text, *arg...)
	case []byte:
		return append(text, arg...)
	case int:
		return strconv.AppendInt(text, int64(arg), 10)
	case int64:
		return strconv.AppendInt(text, arg, 10)
	case bool:
		if arg {
			return append(text, '1')
		}
		return append(text, '0')
	}
	return fmt.Append(text, arg)
}

// InParts calls read with as many items at a time as one request takes, and joins what it returns.
func InParts[Item, Value any](items []Item, read func([]Item) ([]Value, error)) (all []Value, _ error) {
	for part := range slices.Chunk(items, MaxValues) {
		values, err := read(part)
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

// Fields reads any number of fields of one of the partition's hashes. One that is missing is empty.
func (p *Partition) Fields(ctx context.Context, hash string, fields []string) ([]string, error) {
	return InParts(fields, func(part []string) ([]string, error) {
		return Texts(p.Redis.HMGet(ctx, p.Key(hash), part...))
	})
}
