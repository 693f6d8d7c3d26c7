package iteration

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/progress"
)

const (
	maxOmissionText  = 200
	maxOmissionBytes = 32 << 10 // of a step
	omissionOverhead = 50       // its field names in JSON
)

// A provenance is what a loop's source says of the files that it reads. It outlives the cursor.
type provenance struct {
	step        *run.Step
	omissions   saved.Omissions
	bytes       int
	unsaved     bool
	absent      *[]string // the wanted columns that the last file lacks
	wantsAbsent bool      // the loop needs to know those, even where that costs something for each row
}

// record notes which version of a file the loop reads, and what it leaves out. A source calls it before the
// file's first item. To repeat an omission is harmless. Outside a loop p is nil, and nothing is noted.
func (p *provenance) record(version string, absent *[]string, omissions ...progress.Omission) {
	if p == nil {
		return
	}
	if p.step.Version != "" && p.step.Version != version {
		version = "several" // row numbers no longer tell which file they are in
	}
	p.step.Version, p.absent = version, absent
	for _, omission := range omissions {
		omission.File = run.Clip(omission.File, maxOmissionText)
		omission.Text = run.Clip(omission.Text, maxOmissionText)
		p.add(saved.Omission(omission))
	}
}

func (p *provenance) add(omission saved.Omission) {
	if p.omissions.Truncated || slices.Contains(p.omissions.List, omission) {
		return
	}
	p.unsaved = true
	p.bytes += omissionOverhead + len(omission.File) + len(omission.Text)
	p.omissions.Truncated = p.bytes > maxOmissionBytes
	if !p.omissions.Truncated {
		p.omissions.List = append(p.omissions.List, omission)
	}
}

// restore reads what earlier runs recorded. A loop that has not moved forgets it, since it may now be
// given another file.
func (p *provenance) restore(ctx context.Context, r *run.Run, step *run.Step, moved bool) error {
	p.step = step
	if step.Version == "" {
		return nil
	}
	if !moved {
		step.Version, p.unsaved = "", true
		return nil
	}
	stored, err := r.Progress().Omissions(ctx, step.Name)
	for _, omission := range stored.List {
		p.add(omission)
	}
	p.omissions.Truncated, p.unsaved = stored.Truncated, false
	return err
}

func (p *provenance) save(c *run.Commit) {
	if p.unsaved {
		c.SaveOmissions(p.step.Name, p.omissions)
		p.unsaved = false
	}
}
