package web

import (
	"cmp"
	"io"
	"net/http"
	"slices"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/download"
	"github.com/baton/baton/internal/table/csv/csvwrite"
	"github.com/baton/baton/progress"
)

const rowErrorsShown = 15

type jobPage struct {
	*admin.Detail
	Current    progress.Step
	Faulty     []progress.Step // those with row errors
	ErrorsStep string
	RowErrors  []progress.RowError
	Pager      pager
}

func (d *dashboard) job(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	job, err := d.admin.Job(r.ctx, r.Param("id"))
	if err != nil {
		return nil, err
	}
	slices.Reverse(job.Timeline)
	r.Title = cmp.Or(job.Kind, r.Title)
	p := jobPage{Detail: job, Current: job.Progress.Current()}
	p.Faulty = slices.DeleteFunc(slices.Clone(job.Progress.Steps), func(s progress.Step) bool { return s.Errors == 0 })
	if len(p.Faulty) > 0 {
		step := p.Faulty[max(slices.IndexFunc(p.Faulty, func(s progress.Step) bool { return s.Name == r.Param("step") }), 0)]
		p.ErrorsStep, p.Pager = step.Name, r.offsetPager(offset, rowErrorsShown, int(step.Errors))
		p.Pager.Anchor = "row-errors"
		p.RowErrors, err = d.admin.RowErrors(r.ctx, job.ID, step.Name, offset, rowErrorsShown)
	}
	return p, err
}

// ChildrenStarted counts those of every fan-out.
func (p jobPage) ChildrenStarted() (n int) {
	for _, step := range p.Progress.Steps {
		if step.Children != nil {
			n += int(step.Children.Started)
		}
	}
	return n
}

func (d *dashboard) report(w http.ResponseWriter, r *request) error {
	job, err := d.admin.Status(r.ctx, r.Param("id"))
	if err != nil {
		return err
	}
	download.Begin(w, "errors-"+job.ID+".csv")
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_, _ = io.WriteString(w, csvwrite.BOM) // without it Excel assumes a legacy encoding
	if err := d.admin.WriteReport(r.ctx, w, job.ID); err != nil {
		d.Logger.Error("dashboard report cut short", "job", job.ID, "error", err)
		panic(http.ErrAbortHandler) // the download must fail, not look complete
	}
	return nil
}
