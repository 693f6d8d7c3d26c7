package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
)

// askAbout returns nil if someone at the terminal agrees to act on a selection.
func (v verb) askAbout(cmd *cobra.Command, s admin.Selection) error {
	matches := english.Plural(s.Jobs, "job matches", "jobs match")
	if s.Descendants > 0 {
		matches += ", with " + wording.Plural(s.Descendants, "descendant")
	}
	switch {
	case !isTerminal(cmd.InOrStdin()):
		return usagef("%s, and this cannot be undone: add --yes to %s", matches, v.Action)
	case s.Jobs == 0:
		return nil
	}
	for _, job := range s.Sample {
		describe(cmd, job)
	}
	if rest := s.Jobs - len(s.Sample); rest > 0 {
		cmd.PrintErrln("and", rest, "more")
	}
	return askToGoAhead(cmd, fmt.Sprintf("%s, and this cannot be undone. Go ahead and %s?", matches, v.Action))
}

func describe(cmd *cobra.Command, job admin.Job) {
	line := fmt.Sprintf("%s  %s  %s", job.ID, job.Kind, job.State)
	if job.FailedUnit != "" {
		line += "  failed at " + wording.ClipLine(job.FailedUnit, 200)
	}
	cmd.PrintErrln(plain(line))
}

// skipUnit skips the unit that is named or, if none is, the one that it shows and asks about.
func skipUnit(cmd *cobra.Command, a *admin.Admin, id, unit string) error {
	s, err := a.SelectJob(cmd.Context(), admin.Skip, id)
	if err != nil {
		return err
	}
	job := s.Sample[0]
	if unit == "" {
		describe(cmd, job)
		if err := askToGoAhead(cmd, "That unit will never be processed. Go ahead and skip it?"); err != nil {
			return fmt.Errorf("job %s: %w", id, err)
		}
	} else if unit != job.FailedUnit {
		return fmt.Errorf("job %s failed at %q, not %q, so nothing was skipped", id, job.FailedUnit, unit)
	}
	outcome, err := a.Confirm(cmd.Context(), admin.Skip, s.ID)
	if err == nil && outcome.Applied == 0 {
		err = fmt.Errorf("job %s has changed, or another job holds its unique key, so nothing was skipped: look at it again", id)
	}
	return err
}

func askToGoAhead(cmd *cobra.Command, question string) error {
	cmd.PrintErr(question, " [y/N] ")
	answered := make(chan string, 1)
	go func() { // a read from a terminal cannot be cancelled, and the process ends if it is left
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // a terminal gives one line a read
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was changed")
}
