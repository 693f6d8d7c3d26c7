// Package erasure_test plants a marker wherever users' data can reach, erases it, and searches real servers for it.
package erasure_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/dbtest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// A site is a Redis, a database and a store.
type site struct {
	*testing.T
	rdb    redis.UniversalClient
	nodes  []*redis.Client
	client *worker.Client
	admin  *admin.Admin
	pool   *sql.DB
	db     *sqldb.DB[*sql.Tx]
	dir    string
}

func newSite(t *testing.T, cluster bool, dialect sqldb.Dialect) *site {
	s := &site{T: t, dir: t.TempDir(), pool: openDatabase(t, dialect)}
	if cluster {
		servers := redistest.RealCluster(t, false)
		s.rdb = servers.Client(t)
		for _, node := range servers.Nodes() {
			s.nodes = append(s.nodes, node.Client(t))
		}
	} else {
		s.nodes = append(s.nodes, redistest.Real(t).Client(t))
		s.rdb = s.nodes[0]
	}
	s.client = must.Get(worker.NewClient(s.rdb))
	s.admin, s.db = admin.New(s.client), sqldb.New(s.pool, dialect)
	must.OK(t, s.db.CreateTables(t.Context()))
	return s
}

func openDatabase(t *testing.T, dialect sqldb.Dialect) *sql.DB {
	driver, source := "sqlite", filepath.Join(t.TempDir(), "app.db")+"?_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)"
	if dialect != sqldb.SQLite {
		start := map[sqldb.Dialect]func(...string) (*dbtest.Server, error){sqldb.Postgres: dbtest.StartPostgres, sqldb.MySQL: dbtest.StartMariaDB}
		server, err := start[dialect]()
		testenv.Check(t, err)
		t.Cleanup(server.Close)
		driver, source = map[sqldb.Dialect]string{sqldb.Postgres: "pgx", sqldb.MySQL: "mysql"}[dialect], server.DSN
	}
	pool := must.Get(sql.Open(driver, source))
	t.Cleanup(func() { pool.Close() })
	return pool
}

func (s *site) newWorker() *worker.Worker {
	return worker.New(s.client, worker.Config{Logger: slog.New(slog.DiscardHandler), Concurrency: 20, Queues: map[string]int{"default": 1}, Lease: 8 * time.Second})
}

// start runs a worker until stop is called, or the test ends.
func (s *site) start(w *worker.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := w.Run(ctx); err != nil {
			s.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	s.Cleanup(stop)
	return stop
}

func (s *site) everywhere(e admin.Erasure) admin.Erasure {
	e.Databases, e.Stores = []sqldb.AnyDB{s.db}, []checkpoint.Bucket{checkpoint.Dir(s.dir)}
	return e
}

// eventually waits until check finds no fault.
func (s *site) eventually(check func() error) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatal(err)
		}
	}
}

func (s *site) await(id string, want worker.State) {
	s.Helper()
	s.eventually(func() error {
		status, err := s.client.Status(s.Context(), id)
		if err == nil && status.State != want {
			err = fmt.Errorf("%s job %s is %s (%s), want %s", status.Kind, id, status.State, status.Error, want)
		}
		return err
	})
}

// search returns the keys, tables and files that hold a marker.
func (s *site) search(marker string) []string {
	places := slices.Concat(s.searchRedis(marker), s.searchDatabase(marker), s.searchStore(marker))
	slices.Sort(places)
	return slices.Compact(places)
}

func (s *site) expectNowhere(marker string) error {
	if places := s.search(marker); len(places) > 0 {
		return fmt.Errorf("%s is left in:\n%s", marker, strings.Join(places, "\n"))
	}
	return nil
}

func (s *site) searchRedis(marker string) (keys []string) {
	readers := map[string][]any{
		"string": {"GET"}, "hash": {"HGETALL"}, "set": {"SMEMBERS"}, "none": {"EXISTS"},
		"list": {"LRANGE", 0, -1}, "zset": {"ZRANGE", 0, -1}, "stream": {"XRANGE", "-", "+"},
	}
	for _, node := range s.nodes {
		for _, key := range must.Get(node.Keys(s.Context(), "*").Result()) {
			reader := readers[must.Get(node.Type(s.Context(), key).Result())]
			content, err := node.Do(s.Context(), slices.Insert(slices.Clone(reader), 1, any(key))...).Result()
			if !errors.Is(err, redis.Nil) {
				must.OK(s, err)
			}
			if strings.Contains(fmt.Sprint(key, content), marker) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

var tables = []string{"baton_loops", "baton_row_errors", "baton_seen", "baton_outbox"}

func (s *site) searchDatabase(marker string) (found []string) {
	for _, table := range tables {
		rows := must.Get(s.pool.QueryContext(s.Context(), "SELECT * FROM "+table))
		cells := make([]any, len(must.Get(rows.Columns())))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		for rows.Next() {
			must.OK(s, rows.Scan(cells...))
			if slices.ContainsFunc(cells, func(cell any) bool { return strings.Contains(cell.(*sql.NullString).String, marker) }) {
				found = append(found, table)
			}
		}
		must.OK(s, errors.Join(rows.Err(), rows.Close()))
	}
	return found
}

// searchStore reads segments as they are, since the test's exports are not compressed.
func (s *site) searchStore(marker string) (files []string) {
	must.OK(s, filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a folder has none, nor has what was just removed
		if strings.Contains(path+string(content), marker) {
			files = append(files, strings.TrimPrefix(path, s.dir))
		}
		return nil
	}))
	return files
}

func (s *site) count(table string) (rows int) {
	must.OK(s, s.pool.QueryRowContext(s.Context(), "SELECT COUNT(*) FROM "+table).Scan(&rows))
	return rows
}
