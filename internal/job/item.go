package job

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton/baton/internal/codec"
)

// MaxItemArgs bounds what a parent keeps of each child's arguments.
const MaxItemArgs = 1 << 10

// An Item says which of a fan-out's items a child was for. It outlasts the child's record.
type Item struct {
	Kind    string          `json:"k"`
	Number  int64           `json:"n"`
	Args    json.RawMessage `json:"a,omitzero"`
	Partial bool            `json:"partial,omitzero"`
	Tags    []string        `json:"tags,omitempty"` // for an erasure, if they are not its parent's; never shown
}

// ItemOf describes a child, without its secrets or its parent's.
func (p *Parent) ItemOf(child Spec, number int64) (Item, error) {
	meta, err := ParseMeta(child.Meta, false)
	if err != nil {
		return Item{}, err
	}
	args := (&Record{Payload: child.Payload}).Args()
	for _, secrets := range []*Secrets{NewSecrets(args, meta.Secret), p.secrets} {
		if secrets != nil {
			args = string(secrets.JSON(args))
		}
	}
	item := Item{Kind: meta.Kind, Number: number, Args: json.RawMessage(args)}
	if meta.Tenant != p.tenant || !slices.Equal(meta.Tags, p.tags) {
		item.Tags = meta.StoredTags()
	}
	if len(args) > MaxItemArgs {
		item.Args, item.Partial = shortestFields(item.Args), true
	}
	return item, nil
}

// shortestFields returns as many of an object's fields as fit, or nil for any other value.
func shortestFields(object json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return nil
	}
	size := func(name string) int { return len(name) + len(fields[name]) + len(`"":,`) }
	names := slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return cmp.Or(size(a)-size(b), cmp.Compare(a, b)) })
	room := MaxItemArgs
	for _, name := range names {
		room -= size(name)
		if room < 0 {
			delete(fields, name)
		}
	}
	return codec.EncodeOwn(fields)
}
