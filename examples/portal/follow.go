package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A Job is an import or an export as its customer sees it.
type Job struct {
	admin.Job
	Outcome
	Upload Upload        // of an export, only the company
	Rows   progress.Step // the latest pass over them
}

// find is the only way to a job. Another company's is like one that does not exist.
func (p *portal) find(ctx context.Context, company, id string) (*Job, error) {
	detail, err := admin.New(p.client).Job(ctx, id)
	if err != nil {
		return nil, err
	}
	if detail.Tenant != company || detail.Kind != Import.Name() && detail.Kind != Export.Name() {
		return nil, worker.ErrNotFound
	}
	job := &Job{Job: detail.Job}
	for _, step := range detail.Progress.Steps {
		if step.Name != "confirm" {
			job.Rows = step
		} else if job.Awaits == nil && !job.State.Ended() { // it is confirmed, though a worker may not have begun
			job.Rows = progress.Step{Name: "import"}
		}
	}
	if job.Result != nil {
		job.Outcome, err = worker.ResultOf[Outcome](&job.Status)
	}
	return job, errors.Join(err, json.Unmarshal(detail.Args, &job.Upload))
}

// IsExport tells the two kinds apart.
func (j *Job) IsExport() bool { return j.Kind == Export.Name() }

// Stage is the job's state in a customer's words.
func (j *Job) Stage() string {
	switch {
	case j.State == worker.Dead || j.Problem != "":
		return "failed"
	case j.State == worker.Paused || j.State.Ended():
		return string(j.State)
	case j.Awaits != nil:
		return "review"
	case j.IsExport():
		return "exporting"
	case j.Rows.Name == "import":
		return "importing"
	}
	return "checking"
}

func (p *portal) showHome(w http.ResponseWriter, r *http.Request, company string) error {
	var employees int64
	err := p.pool.QueryRowContext(r.Context(), "SELECT count(*) FROM employees WHERE company = $1", company).Scan(&employees)
	if err != nil {
		return err
	}
	latest, err := admin.New(p.client).Jobs(r.Context(), admin.Filter{Tenant: company}, "", shownRows)
	if err != nil {
		return err
	}
	var jobs []*Job
	for _, listed := range latest.Jobs {
		job, err := p.find(r.Context(), company, listed.ID)
		if err == nil {
			jobs = append(jobs, job)
		} else if !errors.Is(err, worker.ErrNotFound) {
			return err
		}
	}
	return render(w, http.StatusOK, "home", view{"Company": company, "Employees": employees, "Jobs": jobs})
}

// forJob serves a route with an {id} only if that job is the company's own.
func (p *portal) forJob(serve func(http.ResponseWriter, *http.Request, *Job) error) http.Handler {
	return p.forCompany(func(w http.ResponseWriter, r *http.Request, company string) error {
		job, err := p.find(r.Context(), company, r.PathValue("id"))
		if err != nil {
			return err
		}
		return serve(w, r, job)
	})
}

func (p *portal) showJob(w http.ResponseWriter, r *http.Request, job *Job) (err error) {
	var failed *iteration.Preview
	if job.Rows.Failed > 0 && (job.Stage() == "review" || job.State.Ended()) {
		failed, err = p.open(job.Upload).PreviewFailed(r.Context(), p.client, job.ID, job.Rows.Name, shownRows)
		if err != nil {
			return err
		}
	}
	return render(w, http.StatusOK, "job", view{"Company": job.Tenant, "Job": job, "Preview": failed})
}

func (p *portal) act(w http.ResponseWriter, r *http.Request, job *Job) (err error) {
	ctx, next := worker.WithActor(r.Context(), job.Tenant), "/jobs/"+job.ID
	switch r.PathValue("action") {
	case "confirm":
		err = p.client.Signal(ctx, job.ID, "confirm", struct{}{})
	case "pause":
		err = p.client.Pause(ctx, job.ID)
	case "resume":
		err = p.client.Resume(ctx, job.ID)
	case "cancel":
		err = p.client.Cancel(ctx, job.ID)
	case "remap":
		err, next = p.client.Cancel(ctx, job.ID), job.Upload.URL()
	default:
		return worker.ErrNotFound
	}
	if errors.Is(err, worker.ErrWrongState) { // the job has moved on, and its page says where to
		return redirect(w, r, "/jobs/"+job.ID)
	} else if err != nil {
		return err
	}
	return redirect(w, r, next)
}

// download gives an export's workbook, or an import's failed rows.
func (p *portal) download(w http.ResponseWriter, r *http.Request, job *Job) (err error) {
	switch {
	case job.IsExport():
		err = checkpoint.Serve(w, r, p.files, exportPath(job.Tenant, job.ID), "employees.xlsx")
	case job.Rows.Failed > 0:
		err = p.open(job.Upload).ServeFailedRows(w, r, p.client, job.ID, job.Rows.Name, "failed-rows")
	default:
		return worker.ErrNotFound
	}
	if err != nil { // which has been answered
		slog.Error("download failed", "job", job.ID, "error", err)
	}
	return nil
}
