package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

// stored returns every job in Redis.
func (r *round) stored(ctx context.Context) (jobs []queue.Job, err error) {
	for _, p := range bridge.Store(r.client).Partitions {
		some, err := p.AllJobs(ctx)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, some...)
	}
	return jobs, nil
}

// drain ends the recurring task once it has caught up, and waits until no job is live.
func (r *round) drain(ctx context.Context, result *report) {
	calmAt := time.Now()
	if !within(r.patience, func() bool {
		task, err := recurring.Get(ctx, r.client, everySecond.Key)
		return errors.Is(err, recurring.ErrNotFound) || err == nil && task.Next.After(calmAt) && recurring.Remove(ctx, r.client, task.Key) == nil
	}) {
		result.violate(ticks, "the task did not catch up")
	}
	// A busy machine may be slow, so the jobs count as stranded only once they have stopped advancing.
	fewest, mostDone, advancedAt, busyAt := math.MaxInt, int64(0), time.Now(), time.Now()
	for time.Since(busyAt) < lease/2 { // a follow-up may be on its way
		time.Sleep(500 * time.Millisecond)
		jobs, err := r.stored(ctx)
		var done int64
		for _, job := range jobs {
			done += job.Done
		}
		live := slices.DeleteFunc(jobs, func(job queue.Job) bool { return !r.nudge(ctx, job) })
		if err == nil && (len(live) < fewest || done > mostDone) {
			fewest, mostDone, advancedAt = min(fewest, len(live)), max(mostDone, done), time.Now()
		}
		if err == nil && len(live) == 0 {
			continue
		}
		if busyAt = time.Now(); time.Since(advancedAt) > r.patience {
			result.violate(runsOnce, "no job has advanced for %v (error: %v)", r.patience, err)
			for _, job := range live {
				result.violate(runsOnce, "%s job %s is stranded: %s %s", job.Kind, job.ID, job.State, job.Claim)
			}
			return
		}
	}
}

// nudge does what an operator would for a job that rightly waits for one, and reports whether it is live.
func (r *round) nudge(ctx context.Context, j queue.Job) bool {
	switch {
	case j.State == job.Paused:
		_ = r.client.Resume(ctx, j.ID) // the next poll tries again
	case j.State == job.Dead && j.Streak >= job.FatalStreak: // so many of its workers in a row were struck
		_ = r.client.Retry(ctx, j.ID)
	default:
		return !j.State.Ended()
	}
	return true
}

// audit compares what Redis and the bucket hold with the journals, then deletes the jobs and looks for
// anything that is left.
func (r *round) audit(ctx context.Context, h *history, result *report) error {
	jobs, err := r.stored(ctx)
	if err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, j := range jobs {
		t := h.jobs[j.ID]
		if kept[j.ID] = true; j.State != job.Completed || t == nil {
			result.violate(counted, "%s job %s is %s: %s", j.Kind, j.ID, j.State, j.Error)
			continue
		}
		h.auditCounts(result, j, t)
		if j.Queue != worker.DefaultQueue {
			result.checked["results and reports"]++
			if err := r.auditRecord(ctx, j); err != nil {
				result.violate(exact, "%s job %s: %v", j.Kind, j.ID, err)
			}
			h.auditResult(result, j, t)
		}
	}
	for _, kind := range []string{loopJob.Name(), importJob.Name(), exportJob.Name(), fanOutJob.Name()} {
		for _, t := range h.byKind[kind] {
			if !kept[t.id] && !h.mayBeLost(t) {
				result.violate(exact, "%s job %s left no report", kind, t.id)
			}
		}
	}
	if err := r.auditExports(result); err != nil || len(result.violations) > 0 {
		return err
	}
	return r.auditLeftovers(ctx, h, jobs, result)
}

// auditCounts wants Redis to have counted each outcome that it surely got, and none that it was not sent.
func (h *history) auditCounts(r *report, j queue.Job, t *trace) {
	var sureErrors, errs, sureStops int
	for _, held := range t.holdings {
		if held.returned.Detail != "" && !strings.Contains(held.returned.Detail, "job interrupted") {
			errs++
		}
		if held.sure() && held.ended(job.EndFailed) {
			sureErrors++
		} else if held.sure() && held.ended(job.EndInterrupted) {
			sureStops++
		}
	}
	// A claim can be lost with its reply, so any lease that lapsed while the job lived may be a crash.
	born, end, partition := moment(job.CreatedAt(j.ID).UnixMicro()), moment(j.Ended*1000), partitionOfJob(j.ID)
	mayCrash := 0
	for key, lapses := range h.lapses {
		for _, lapse := range lapses {
			if lapse.to = min(lapse.to, lapse.from.add(15*time.Second)); key.partition == partition && lapse.meets(born, end) {
				mayCrash++
			}
		}
	}
	if j.Errors < sureErrors || j.Errors > errs || j.Interruptions < sureStops || j.Crashes > mayCrash && !h.rolledBack(j.ID, born, end) {
		r.violate(counted, "job %s counts %d errors, %d interruptions and %d crashes; it had %d to %d, at least %d, and at most %d",
			j.ID, j.Errors, j.Interruptions, j.Crashes, sureErrors, errs, sureStops, mayCrash)
	}
}

// auditResult wants the result to be right, and to come from a claim that no other had replaced.
func (h *history) auditResult(r *report, job queue.Job, t *trace) {
	want := map[string]int{loopJob.Name(): units * (units + 1) / 2}
	for _, n := range numbers(units) {
		if judge(n) == nil {
			want[importJob.Name()] += n
		}
	}
	got, err := worker.ResultOf[answer](&worker.Status{Result: []byte(job.Result)})
	author := t.holding(got.Claim)
	if err != nil || got.Sum != want[job.Kind] || author == nil {
		r.violate(exact, "%s job %s has the result %s, not the sum %d", job.Kind, job.ID, job.Result, want[job.Kind])
		return
	}
	for _, next := range t.holdings {
		if next.claim.First > author.claim.At && !h.rolledBack(job.ID, next.claim.First, next.claim.At) {
			r.violate(fenced, "job %s has the result of %s, and %s claimed it later", job.ID, author.claim.Process, next.claim.Process)
		}
	}
}

// auditRecord compares a job's counts, row errors or children with what an unbroken run leaves.
func (r *round) auditRecord(ctx context.Context, job queue.Job) error {
	var got, want []string
	if job.Kind == fanOutJob.Name() {
		ended, err := progress.Children(ctx, r.client, job.ID, "children", 0, 1000)
		for _, child := range ended {
			got = append(got, string(child.Result))
		}
		for _, n := range numbers(children) {
			want = append(want, `"`+childKey(job.ID, n)+`"`)
		}
		return errors.Join(err, differ("children", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))))
	}
	rejected, err := progress.Errors(ctx, r.client, job.ID, "units", 0, 1000)
	for _, e := range rejected {
		got = append(got, e.Message)
	}
	for n := rejectStep; n <= units && job.Kind != loopJob.Name(); n += rejectStep {
		want = append(want, fmt.Sprintf("row %d is unlucky", n))
	}
	if job.Kind == exportJob.Name() {
		_, missing := os.Stat(filepath.Join(r.dir, "bucket", exportName(job.ID)))
		err = errors.Join(err, missing)
	}
	return errors.Join(err, differ("row errors", got, want),
		differ("rows done and failed", []int{int(job.Done), int(job.Failed)}, []int{units - len(want), len(want)}))
}

func differ[T comparable](what string, got, want []T) error {
	if slices.Equal(got, want) {
		return nil
	}
	return fmt.Errorf("its %s are %v, not %v", what, got, want)
}

// auditExports reads every file, even of a job that a failover lost: nothing excuses a wrong one.
func (r *round) auditExports(result *report) error {
	files, err := filepath.Glob(filepath.Join(r.dir, "bucket", exportName("*")))
	for _, file := range files {
		id, want := strings.TrimSuffix(filepath.Base(file), ".gz"), ""
		for _, n := range numbers(units) {
			if judge(n) == nil {
				want += exportLine(id, n)
			}
		}
		result.checked["exported files"]++
		if got, err := gunzip(file); err != nil || got != want {
			result.violate(exact, "%s is wrong: %d bytes in place of %d (error: %v)", file, len(got), len(want), err)
		}
	}
	return err
}

func gunzip(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(unzipped)
	return string(text), err
}
