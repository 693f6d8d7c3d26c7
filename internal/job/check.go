package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/baton/baton/internal/codec"
)

var (
	// ErrMissingField means that arguments which a person wrote lack a field of their kind, and have no [ErrUnknownField].
	ErrMissingField = errors.New("the arguments lack a field")

	// ErrUnknownField means that, at their top level, they have a field that their kind lacks.
	ErrUnknownField = errors.New("the arguments have no field")
)

// Accept makes a job from arguments that a person wrote. It is the one check of Client.Enqueue, the command line,
// the dashboard and the API. An error that can be put down to fields wraps a [codec.Problems].
func (k *Kind) Accept(args []byte, o EnqueueOptions) (Spec, error) {
	if len(args) > MaxArgs { // the size is the fault to report
		return k.SpecFromJSON(args, o)
	}
	if err := k.CheckJSON(args); err != nil {
		return Spec{}, err
	}
	if k.HasKeys() { // which go by spelling
		args = k.outline().Respell(args)
	}
	spec, err := k.SpecFromJSON(args, o)
	if fault, ok := errors.AsType[tenantError](err); ok {
		err = codec.Problems{{Path: []string{k.TenantBy}, Err: fault}}
	}
	return spec, err
}

// A tenantError is about the argument that names a job's tenant.
type tenantError struct{ error }

// CheckJSON refuses arguments that a person wrote if they do not fit the kind's type.
func (k *Kind) CheckJSON(args []byte) error {
	if err := json.Unmarshal(args, new(json.RawMessage)); err != nil {
		return fmt.Errorf("the arguments are not JSON: %w", err)
	}
	if !utf8.Valid(args) {
		return errors.New("the arguments are not UTF-8")
	}
	args = bytes.TrimSpace(args)
	if k.Fields != nil && string(args) == "null" {
		args = []byte("{}")
	}
	if k.Fields != nil && args[0] != '{' {
		return fmt.Errorf("the arguments must be an object with the fields %q", k.Fields)
	}
	problems := k.outline().Problems(string(args), k.Retired)
	isStruct := k.outline().Part(0).Type == codec.StructPart // or else a path starts inside an element
	for i, p := range problems {
		if isStruct && len(p.Path) == 1 && !slices.Contains(k.Fields, p.Path[0]) {
			problems[i].Err = fmt.Errorf("%w %.200q: their fields are %q", ErrUnknownField, p.Path[0], k.Fields)
		}
	}
	if slices.ContainsFunc(problems, codec.Problem.Missing) && !errors.Is(problems, ErrUnknownField) {
		return fmt.Errorf("%w: %w", ErrMissingField, problems)
	}
	return problems.Err()
}

// outline makes do with the names of the fields, where the first release has published no more.
func (k *Kind) outline() codec.Outline {
	if k.Outline != nil || k.Fields == nil {
		return k.Outline
	}
	whole := codec.Part{Type: codec.StructPart}
	for _, name := range k.Fields {
		whole.Members = append(whole.Members, codec.Member{Name: name, Part: 1})
	}
	return codec.Outline{whole, {Type: codec.OpaquePart, Null: true}}
}
