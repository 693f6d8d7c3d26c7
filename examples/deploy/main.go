// Deploy runs one job through deploys and crashes, and shows that its output is exact.
//
//	go run ./examples/deploy [flags] [FILE]
//
// The job, in job.go, reads a CSV file with a header, reports the malformed rows and exports the rest.
// Its workers are real processes, which are replaced mid-job with SIGTERM and SIGKILL. With no flags it
// needs only Go, and makes up a file.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/checkpoint"
	_ "github.com/baton/baton/checkpoint/gcs" // lets -store take gs:// URLs
	_ "github.com/baton/baton/checkpoint/s3"  // and s3:// URLs
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

type options struct {
	file, encoding, out string
	redis, store        string
	deploys, kills      int
}

func main() {
	if err := run(signals.Watch(context.Background()), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "deploy:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout io.Writer) error {
	if plan := os.Getenv(planVariable); plan != "" {
		return work(ctx, plan)
	}
	o, err := parse(args)
	if err != nil {
		return err
	}
	if o.redis == "" {
		embedded, err := miniredis.Run()
		if err != nil {
			return err
		}
		defer embedded.Close()
		embedded.ClockTTL(true)
		o.redis = "redis://" + embedded.Addr()
	}
	if o.store == "" {
		if o.store, err = os.MkdirTemp("", "baton-demo"); err != nil {
			return err
		}
		defer os.RemoveAll(o.store)
	}

	d := &demo{options: o, name: "demo-" + strings.ToLower(rand.Text()[:8]), screen: newScreen(stdout)}
	if d.bucket, err = checkpoint.Open(ctx, o.store); err != nil {
		return err
	}
	if d.client, err = worker.Connect(ctx, o.redis, worker.Prefix(keyPrefix)); err != nil {
		return err
	}
	defer d.client.Close()
	defer d.tidy(ctx)
	return d.run(ctx)
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("deploy [flags] [FILE]", flag.ExitOnError)
	flags.IntVar(&o.deploys, "deploys", 3, "how many workers to replace with SIGTERM")
	flags.IntVar(&o.kills, "kills", 1, "how many workers to end with SIGKILL")
	flags.StringVar(&o.out, "out", "out", "the `directory` for rows.csv.gz and errors.csv")
	flags.StringVar(&o.encoding, "encoding", "", "the file's encoding, such as windows-1252 (default UTF-8)")
	flags.StringVar(&o.redis, "redis", "", "a Redis `URL` (default an embedded one)")
	flags.StringVar(&o.store, "store", "", "a directory, or a gs:// or s3:// `URL` (default a temporary directory)")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 1 {
		return o, errors.New("give one file at most, after the flags")
	}
	if o.deploys < 0 || o.kills < 0 {
		return o, errors.New("-deploys and -kills cannot be negative")
	}
	o.file = flags.Arg(0)
	return o, nil
}
