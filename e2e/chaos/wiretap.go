package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A wiretap journals a worker's heartbeats, exchanges and commits as Redis answers them. From those the
// checker knows to the microsecond which claims must have been valid, without asking Baton.
//
// It knows the scripts by their arguments. If those change, the checker reports that it is blind.
type wiretap struct {
	journal    *journal
	firstTries sync.Map // partition and claim → when an exchange that is still unanswered was first sent
}

func (*wiretap) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*wiretap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (t *wiretap) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		sent := now()
		err := next(ctx, cmd)
		// A script's own arguments follow its name, its keys and the clock.
		if script, ok := cmd.(*redis.Cmd); ok && strings.HasPrefix(cmd.Name(), "eval") && len(cmd.Args()) >= 10 {
			call := event{Since: sent, At: now(), Partition: partitionOfKey(cmd.Args()[3].(string))}
			reply, _ := script.Val().([]any)
			t.note(call, cmd.Args()[6:], reply, err == nil)
		}
		return err
	}
}

func (t *wiretap) note(call event, args, reply []any, answered bool) {
	info, _ := args[2].([]byte)
	_, wants := args[3].(int64)
	_, plans := args[min(4, len(args)-1)].([]byte)
	_, advances := args[3].(bool)
	switch {
	case wants && plans && len(args) >= 14:
		t.noteExchange(call, args, reply, answered)
	case answered && bytes.Contains(info, []byte(`"concurrency"`)):
		call.What = renewed
		t.journal.add(call)
	case answered && advances && len(reply) == 2:
		requests, _ := reply[1].([]any)
		t.noteCommits(call, args, requests)
	}
}

// noteCommits finds each commit by its only flag, which follows its job, claim and number.
func (t *wiretap) noteCommits(call event, args, requests []any) {
	for i, arg := range args {
		if _, isFlag := arg.(bool); !isFlag || len(requests) == 0 {
			continue
		}
		if requests[0] != string(queue.Lost) {
			call.What, call.Job, call.Claim = committed, args[i-3].(string), args[i-2].(string)
			t.journal.add(call)
		}
		requests = requests[1:]
	}
}

func (t *wiretap) noteExchange(call event, args, reply []any, answered bool) {
	claim := fmt.Sprint(args[0], ".", args[1])
	key := fmt.Sprint(call.Partition, claim)
	first, _ := t.firstTries.LoadOrStore(key, call.Since)
	if !answered {
		return
	}
	t.firstTries.Delete(key)
	call.First = first.(moment)

	var outcomes []job.Outcome
	_ = json.Unmarshal(args[10].([]byte), &outcomes) // it is empty if there are none
	plain := args[13:]
	for range plain[0].(int) { // those with a summary, each an ID, a claim and four more
		outcomes = append(outcomes, job.Outcome{Held: job.Held{ID: plain[1].(string), Claim: plain[2].(string)}, Ending: job.EndCompleted})
		plain = plain[6:]
	}
	plain = plain[1:]
	for line := range bytes.Lines(args[11].([]byte)) {
		count, o := 0, job.Outcome{Ending: job.EndCompleted}
		_, _ = fmt.Sscan(string(line), &count, &o.Claim)
		for ; count > 0; count-- {
			o.ID, plain = *plain[0].(*string), plain[1:]
			outcomes = append(outcomes, o)
		}
	}
	for _, o := range outcomes {
		e := call
		e.What, e.Job, e.Claim, e.Ending, e.Detail = reported, o.ID, o.Claim, string(o.Ending), o.Error
		t.journal.add(e)
	}
	for id := range strings.FieldsSeq(reply[5].(string)) {
		call.What, call.Job, call.Claim = claimed, id, claim
		t.journal.add(call)
	}
}

func partitionOfKey(key string) (index int) {
	_, _ = fmt.Sscanf(key, "{baton:%d", &index) // every key starts so
	return index
}

func partitionOfJob(id string) int { return int(id[22]-'0')*10 + int(id[23]-'0') }
