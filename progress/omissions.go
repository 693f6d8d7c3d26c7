package progress

import (
	"context"

	"github.com/baton/baton/internal/saved"
)

// An Omission is a part of a file that a loop did not read, or looked for and did not find. It is no
// error, but a customer may want to know of it.
type Omission struct {
	File   string `json:"file"`
	Reason string `json:"reason"`       // IgnoredColumn, AbsentColumn or TitleRow
	Row    int64  `json:"row,omitzero"` // of a title, as a spreadsheet shows it
	Text   string `json:"text"`         // the column's name or the title, cut at 200 bytes
}

// The reasons for an [Omission].
const (
	IgnoredColumn = "ignored_column" // the file has it, and no field takes it
	AbsentColumn  = "absent_column"  // it is optional, and the file lacks it
	TitleRow      = "title_row"      // it stands above the header
)

func (s *Step) readOmissions(ctx context.Context, stored saved.Progress) error {
	omissions, err := stored.Omissions(ctx, s.Name)
	for _, omission := range omissions.List {
		s.Omissions = append(s.Omissions, Omission(omission))
	}
	s.MoreOmissions = omissions.Truncated
	return err
}
