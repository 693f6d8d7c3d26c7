// Portal is the page on which the customers of an HR product import and export their employees.
//
//	go run ./examples/portal [-addr HOST:PORT] [-redis URL] [-db URL] [-store URL] [-only web|worker]
//
// With no flags it needs only Go, and forgets everything when it ends. README.md has a tour. The jobs are in
// jobs.go; this file gives them a Redis, a database and a store.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/alicebob/miniredis/v2"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/checkpoint"
	_ "github.com/baton/baton/checkpoint/gcs" // lets -store take gs:// URLs
	_ "github.com/baton/baton/checkpoint/s3"  // and s3:// URLs
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

// settings are what the flags say.
type settings struct{ addr, redis, db, store, only string }

func main() {
	var s settings
	flag.StringVar(&s.addr, "addr", "127.0.0.1:8080", "the `address` to listen on; only this machine is served")
	flag.StringVar(&s.redis, "redis", "", "the `URL` of a Redis (default: an embedded one)")
	flag.StringVar(&s.db, "db", "", "the `URL` of a PostgreSQL, or the path of a SQLite file (default: a temporary one)")
	flag.StringVar(&s.store, "store", "", "a `directory`, gs://bucket/prefix or s3://bucket/prefix for files (default: a temporary one)")
	flag.StringVar(&s.only, "only", "", "run only this `part`, web or worker (default: both)")
	flag.Parse()
	if err := run(signals.Watch(context.Background()), s); err != nil {
		fmt.Fprintln(os.Stderr, "portal:", err)
		os.Exit(1)
	}
}

func (s settings) check() error {
	switch {
	case s.only != "" && s.only != "web" && s.only != "worker":
		return fmt.Errorf("-only is %q: it must be web or worker", s.only)
	case s.only != "" && s.redis == "":
		return errors.New("-only needs -redis, -db and -store, for the parts to share")
	case s.redis != "" && (s.db == "" || s.store == ""):
		return errors.New("-redis needs -db and -store, or its jobs would outlive their rows and files")
	}
	return nil
}

func run(ctx context.Context, s settings) error {
	if err := s.check(); err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "portal")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if s.redis == "" {
		embedded, err := miniredis.Run()
		if err != nil {
			return err
		}
		defer embedded.Close()
		s.redis = "redis://" + embedded.Addr()
	}

	client, err := worker.Connect(ctx, s.redis)
	if err != nil {
		return err
	}
	defer client.Close()
	pool, db, err := openDatabase(ctx, cmp.Or(s.db, filepath.Join(temp, "portal.db")))
	if err != nil {
		return err
	}
	defer pool.Close()
	files, err := checkpoint.Open(ctx, cmp.Or(s.store, temp))
	if err != nil {
		return err
	}
	p := &portal{client: client, pool: pool, db: db, files: files}

	group, ctx := errgroup.WithContext(ctx)
	if s.only != "web" {
		w := worker.New(client, worker.Config{})
		p.register(w)
		group.Go(func() error { return w.Run(ctx) })
	}
	if s.only == "worker" {
		fmt.Println("The worker is running (Ctrl-C ends it)")
	} else {
		group.Go(func() error { return p.serve(ctx, s.addr) })
	}
	return group.Wait()
}

func (p *portal) serve(ctx context.Context, addr string) error {
	routes, err := p.routes()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Printf("The portal is at http://%s (Ctrl-C ends it)\n", listener.Addr())
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
