package queue

import (
	"cmp"
	"context"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

func (s *Stream) decode(answer *Answer, ids []string, records []script.Optional) {
	answer.Jobs = make([]job.Record, 0, len(ids))
	var lastText string
	var meta *job.Meta
	var err error
	for i, id := range ids {
		text, payload, whole := strings.Cut(string(records[i]), "\n")
		if i == 0 || text != lastText { // jobs that were enqueued together mostly have the same
			meta, err = s.meta(text)
			lastText = text
		}
		stray := job.Outcome{Held: job.Held{ID: id, Claim: answer.Claim}, Ending: job.EndStray}
		switch {
		case records[i] == "": // a failed script listed it, and its repeat may have written a sound record since
			answer.Strays = append(answer.Strays, stray)
		case err != nil || !whole:
			stray.Error = job.ErrDamaged.Error()
			answer.Strays = append(answer.Strays, stray)
		case meta.State != "":
			answer.Strays = append(answer.Strays, stray)
		default:
			answer.Jobs = append(answer.Jobs, job.Record{ID: id, Meta: meta, Payload: payload, Fields: text})
		}
	}
}

func (s *Stream) meta(text string) (*job.Meta, error) {
	if meta := s.lanes[text]; meta != nil {
		return meta, nil
	}
	meta, err := job.ParseMeta(text, true) // it was in a ready index
	if err != nil || !s.known[job.StoredKind(meta.Kind, meta.Version)] {
		return nil, job.ErrDamaged
	}
	if meta.Plain() && meta.ReadySince == 0 && len(s.lanes) < 10_000 {
		s.lanes[strings.Clone(text)] = meta
	}
	return meta, nil
}

// readPayloads reads those that are stored apart, a few megabytes at a time.
func (s *Stream) readPayloads(ctx context.Context, jobs []job.Record) error {
	var ids []string
	var into []*string
	size := 0
	for i := range jobs {
		if j := &jobs[i]; j.Large {
			ids, into, size = append(ids, j.ID), append(into, &j.Payload), size+cmp.Or(j.Size, job.MaxArgs/16)
		}
		if size < 2*job.MaxArgs && (ids == nil || i < len(jobs)-1) {
			continue
		}
		payloads, err := script.Texts(s.partition.Redis.HMGet(ctx, s.partition.Key("payloads"), ids...))
		if err != nil {
			return err
		}
		for at, payload := range into {
			*payload = payloads[at]
		}
		ids, into, size = nil, nil, 0
	}
	return nil
}
