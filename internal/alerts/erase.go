package alerts

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/script"
)

// TaskSubject is the subject of an alert about a recurring task. No other subject has a name that a tenant may own.
func TaskSubject(key string) string { return "recurring task " + key }

// TaskOf undoes [TaskSubject].
func TaskOf(subject string) (key string, isTask bool) {
	return strings.CutPrefix(subject, TaskSubject(""))
}

const erasedSubject = "an erased recurring task"

type replacement struct{ Monitor, Before, After string }

type eraseRequest struct{ States, Events []replacement }

type eraseReply struct{ Replaced bool }

var eraseScript = script.New[eraseRequest, eraseReply](Lua, "erase.lua")

// EraseTasks takes the keys of recurring tasks out of every alert.
func (s Store) EraseTasks(ctx context.Context, keys []string) error {
	subjects := erasedSubjects{}
	for _, key := range keys {
		subjects[TaskSubject(key)] = true
	}
	for {
		states, statesErr := s.statesWithout(ctx, subjects)
		events, eventsErr := s.eventsWithout(ctx, subjects)
		if err := errors.Join(statesErr, eventsErr); err != nil {
			return err
		}
		reply, err := eraseScript.Run(ctx, s.home, eraseRequest{states, events})
		if err != nil || reply.Replaced {
			return err
		}
	}
}

type erasedSubjects map[string]bool

func (subjects erasedSubjects) removeFrom(alerts []Alert) (found bool) {
	for i, alert := range alerts {
		if subjects[alert.Subject] {
			alerts[i].Subject, alerts[i].Message = erasedSubject, strings.Replace(alert.Message, alert.Subject, erasedSubject, 1)
			found = true
		}
	}
	return found
}

func (s Store) statesWithout(ctx context.Context, subjects erasedSubjects) (states []replacement, _ error) {
	names, err := s.home.Redis.ZRange(ctx, s.home.Key("alerts:monitors"), 0, -1).Result()
	for _, name := range names {
		stored, err := s.home.Redis.Get(ctx, s.home.Key("alerts:state:"+name)).Result()
		if errors.Is(err, redis.Nil) {
			continue
		}
		var state MonitorState
		if err == nil {
			err = json.Unmarshal([]byte(stored), &state)
		}
		if err != nil {
			return nil, err
		}
		for _, alerts := range append(slices.Clone(state.Unsent), state.Firing) {
			subjects.removeFrom(alerts)
		}
		states = append(states, replacement{name, stored, string(codec.EncodeOwn(state))})
	}
	return states, err
}

func (s Store) eventsWithout(ctx context.Context, subjects erasedSubjects) (events []replacement, _ error) {
	stored, err := s.home.Redis.LRange(ctx, s.home.Key("alerts:history"), 0, -1).Result()
	for _, text := range stored {
		event := make([]Alert, 1)
		if json.Unmarshal([]byte(text), &event[0]) == nil && subjects.removeFrom(event) {
			events = append(events, replacement{Before: text, After: string(codec.EncodeOwn(event[0]))})
		}
	}
	return events, err
}
