package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/worker"
)

const watchHelp = "follow the job until it ends, and exit with 0 only if it completes"

type enqueueFlags struct {
	queue, at        string
	priority, weight int
	after, keep      time.Duration
	tags             []string
	watch            bool
}

func enqueueCommand() *cobra.Command {
	var f enqueueFlags
	cmd := &cobra.Command{
		Use:   "enqueue KIND [JSON]",
		Short: "Enqueue a job, and print its ID",
		Long: `Enqueue a job under the rules that a worker has published for its kind, and print its ID.

JSON is the job's arguments: {} by default, or - to read them from standard input.`,
		Example:           `  baton enqueue employees.import '{"company": "acme", "file": "staff.csv"}' --watch`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: firstOnly(completing(kindNames)),
		RunE:              withAdmin(f.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.queue, "queue", "", "use this `queue` instead of the kind's")
	flags.IntVar(&f.priority, "priority", 0, "from 99 (first) to -99, instead of the kind's")
	flags.IntVar(&f.weight, "weight", 1, "the turns that the job's tenant takes for another's one, from 1 to 100")
	flags.StringVar(&f.at, "at", "", "run at this RFC 3339 `time`")
	flags.DurationVar(&f.after, "after", 0, "run after this long, such as 90m")
	flags.DurationVar(&f.keep, "keep", 0, "keep the job for this long once it has completed")
	flags.StringArrayVar(&f.tags, "tag", nil, "add a `tag`; may be repeated")
	flags.BoolVar(&f.watch, "watch", false, watchHelp)
	cmd.MarkFlagsMutuallyExclusive("at", "after")
	completeFlag(cmd, "queue", completing(queueNames))
	return cmd
}

func (f *enqueueFlags) run(cmd *cobra.Command, a *admin.Admin, args []string) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	arguments, err := readJSON(cmd.InOrStdin(), "the arguments", append(args, "{}")[1])
	if err != nil {
		return err
	}
	id, err := a.Client().Enqueue(cmd.Context(), args[0], arguments, options...)
	return showEnqueued(cmd, a, id, err, f.watch)
}

// showEnqueued prints what came of an enqueue, and follows its job if asked to.
func showEnqueued(cmd *cobra.Command, a *admin.Admin, id string, err error, follow bool) error {
	if id != "" { // also set with a duplicate error, to the existing job
		err = errors.Join(err, show(cmd, map[string]string{"id": id}, func(t *table) { t.row(id) }))
	}
	if err != nil || !follow {
		return err
	}
	return watch(cmd, a, id)
}

func (f *enqueueFlags) options(cmd *cobra.Command) ([]worker.EnqueueOption, error) {
	options := []worker.EnqueueOption{worker.Queue(f.queue), worker.Tags(f.tags...), worker.After(f.after)}
	if cmd.Flags().Changed("priority") {
		options = append(options, worker.Priority(f.priority))
	}
	if cmd.Flags().Changed("weight") {
		options = append(options, worker.Weight(f.weight))
	}
	if cmd.Flags().Changed("at") {
		at, err := time.Parse(time.RFC3339, f.at)
		if err != nil {
			return nil, usagef("--at %q is not an RFC 3339 time such as 2025-03-08T09:30:00Z", f.at)
		}
		options = append(options, worker.At(at))
	}
	return append(options, worker.Keep(f.keep)), nil
}

// readJSON returns an argument of the command line or, for "-", standard input. Its errors start with what.
func readJSON(stdin io.Reader, what, argument string) (text []byte, err error) {
	const limit = 8 * job.MaxArgs // room for indentation
	text = []byte(argument)
	if argument == "-" {
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), limit+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", what, err)
	case len(text) > limit:
		return nil, fmt.Errorf("reading %s: there is over 8 MiB: put the data in a store and pass its name", what)
	case !utf8.Valid(text):
		return nil, fmt.Errorf("reading %s: the text is not UTF-8: save it in that encoding", what)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf(`reading %s: the text is not JSON: %w (quote it for the shell, as in '{"name": "value"}')`, what, err)
	}
	return compact.Bytes(), nil
}
