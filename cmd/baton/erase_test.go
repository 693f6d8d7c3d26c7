package main

import (
	"bytes"
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

func TestEraseAsksFirstAndThenReachesRedisAndTheDatabase(t *testing.T) {
	env, path := emptyFleet(t), filepath.Join(t.TempDir(), "an app.db")
	pool := must.Get(sql.Open("sqlite", path))
	defer pool.Close()
	db, kind := sqldb.New(pool, sqldb.SQLite), worker.Define[noteArgs]("note", worker.Tenant("text"))
	must.OK(t, db.CreateTables(t.Context()))
	tx := must.Get(pool.Begin())
	must.Get(kind.Enqueue(t.Context(), db.Within(tx, env.Client), noteArgs{Text: "acme"}))
	must.OK(t, tx.Commit())
	must.Get(kind.EnqueueMany(t.Context(), env.Client, []noteArgs{{Text: "acme"}, {Text: "acme"}, {Text: "globex"}}))

	for _, step := range []struct {
		flags []string
		code  int
		says  string
	}{
		{nil, exitUsage, "either --tenant or --tag"},
		{[]string{"--tenant", "", "--yes"}, exitUsage, "either --tenant or --tag"},
		{[]string{"--tenant", "acme", "--tag", "", "--yes"}, exitUsage, "either --tenant or --tag"},
		{[]string{"--tenant", "acme"}, exitUsage, `"acme" has 2 jobs and 0 recurring tasks, and this cannot be undone: add --yes`},
		{[]string{"--tenant", "acme", "--yes", "--db", "oracle://a:secret@b"}, exitUsage, "--db must be like"},
		{[]string{"--tenant", "acme", "--yes", "--db", "sqlite:" + path + "-typo"}, exitFailure, "--db"},
		{[]string{"--tenant", "acme", "--dry-run"}, 0, "Would erase 2 jobs"},
		{[]string{"--tenant", "acme", "--yes"}, 0, "no database was given"},
		{[]string{"--tenant", "acme", "--yes", "--db", "sqlite:" + path, "--json"}, 0, `{"jobs":0,"tasks":0,"pending":1,`},
		{[]string{"--tenant", "globex", "--dry-run"}, 0, "Would erase 1 job "},
	} {
		var out bytes.Buffer
		code := execute(t.Context(), append([]string{"erase"}, step.flags...), strings.NewReader(""), &out, &out)
		if code != step.code || !strings.Contains(out.String(), step.says) || strings.Contains(out.String(), "secret") {
			t.Errorf("%q exits with %d, and says:\n%s", step.flags, code, &out)
		}
	}
}

func TestAMySQLAddressIsSpelledForItsDriver(t *testing.T) {
	if _, source, _ := dataSource("mysql://ann:p%40ss@db:3307/app?tls=true"); source != "ann:p@ss@tcp(db:3307)/app?tls=true" {
		t.Errorf("it is %s", source)
	}
}
