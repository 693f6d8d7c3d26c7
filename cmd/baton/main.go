// Command baton looks at and acts on the jobs of a Baton fleet.
//
// It exits with 0 on success, 1 if the command failed and 2 if the command
// line was wrong. Results go to standard output, errors to standard error.
package main

import (
	"context"
	"os"

	"github.com/baton/baton/signals"
)

func main() {
	os.Exit(execute(signals.Watch(context.Background()), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
