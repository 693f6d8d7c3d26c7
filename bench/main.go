// Bench measures Baton beside its peers, on servers that it starts.
//
//	go run -C bench . [-json] [-quick] [-systems baton,asynq] [NAME...]
//
// Contenders take turns, and each figure is the median of its runs. To add a comparison, add a file
// whose init function calls [register].
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"
)

func main() {
	runChild()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var opts options
	flag.IntVar(&opts.runs, "runs", 3, "runs of each contender")
	flag.BoolVar(&opts.quick, "quick", false, "use smaller inputs, for a rough figure")
	flag.Func("systems", "run only these `contenders`, such as baton,asynq", func(s string) error {
		opts.systems = strings.Split(s, ",")
		return nil
	})
	asJSON := flag.Bool("json", false, "print a line of JSON for each comparison")
	list := flag.Bool("list", false, "list the comparisons and run none")
	profile := flag.String("cpuprofile", "", "write a CPU profile of this process to `file`")
	flag.Parse()

	chosen, err := choose(flag.Args(), opts)
	if err != nil {
		return err
	}
	if *list {
		for _, c := range chosen {
			fmt.Printf("%-22s %s\n", c.name, c.work)
		}
		return nil
	}
	if *profile != "" {
		f, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var errs []error
	for _, c := range chosen {
		r, err := c.measure(ctx, opts)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", c.name, err))
		case *asJSON:
			errs = append(errs, json.NewEncoder(os.Stdout).Encode(r))
		default:
			fmt.Println(r)
		}
	}
	return errors.Join(errs...)
}
