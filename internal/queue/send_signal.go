package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// ErrBadSignal means that a signal's name or value is refused.
var ErrBadSignal = errors.New("the signal is not valid")

// What a timeline says of signals.
const (
	EventSignal        = "signal"
	EventSignalRefused = "signal refused"
)

type sendSignalRequest struct {
	script.Sequence
	ID, Name, Value, Actor string
}

var sendSignalScript = script.New[sendSignalRequest, actReply](Lua, "send_signal.lua")

// SendSignal gives a job the value for its step of a name.
func (s *Store) SendSignal(ctx context.Context, id, name string, value any) error {
	refusal, err := s.sendSignal(ctx, id, name, value)
	return answer(fmt.Sprintf("send the signal %.200q to", name), id, refusal, err)
}

func (s *Store) sendSignal(ctx context.Context, id, name string, value any) (refusal string, _ error) {
	text, err := job.EncodeSignal(name, value)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadSignal, err)
	}
	found, err := s.Job(ctx, id)
	if err != nil {
		return "", err
	}
	if refusal := found.outOfReach(id); refusal != "" {
		return refusal, nil
	}
	// A job that starts to wait after this look checks the value itself.
	if outline := found.Wait.Signal(); outline != nil && found.Wait.Step == name {
		if err := outline.Check(text); err != nil {
			return "", fmt.Errorf("%w: %w; the job awaits a value like %.500s", ErrBadSignal, err, outline.Example())
		}
	}
	p, _ := s.PartitionOf(id) // Job has checked the ID
	reply, err := sendSignalScript.RunDurably(ctx, p.Partition, sendSignalRequest{script.NewSequence(), id, name, text, Actor(ctx)})
	return reply.Refusal, err
}
