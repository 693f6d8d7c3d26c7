//go:build unix

package adopt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// fromREADME returns what the group of a pattern matches there.
func fromREADME(pattern string) []byte {
	return regexp.MustCompile(pattern).FindSubmatch(must.Get(os.ReadFile(filepath.Join(checkout, "README.md"))))[1]
}

// adopt returns a shell with a Redis, in a folder where it has built the README's first program and the command line.
func adopt(t *testing.T, source ...string) shell {
	server := redistest.Real(t)
	user := newUser(t, append(source, "REDIS_URL="+server.URL())...)
	user.env = append(user.env, "GOBIN="+user.dir)

	must.OK(t, os.WriteFile(filepath.Join(user.dir, "main.go"), fromREADME("(?s)```go\n(.*?)```"), 0o644))
	user.run("go", "install", ".")
	user.run("go", "install", modulePath+"/cmd/baton@"+version)
	if heavy := regexp.MustCompile(`cloud\.google|aws-sdk|miniredis|prometheus|opentelemetry|pgx|mysql`).FindString(user.run("go", "list", "-deps", ".")); heavy != "" {
		t.Errorf("the first program compiles %s", heavy)
	}
	return user
}

// writeStaff makes the README's file, with its two bad rows and this many good ones.
func writeStaff(t *testing.T, dir string, rows int) {
	command := regexp.MustCompile(`\d+; }`).ReplaceAllString(string(fromREADME(`(.* > staff\.csv)`)), fmt.Sprint(rows+2, "; }"))
	shell{t: t, dir: dir}.run("sh", "-c", command)
}

// awaitRows returns once the import has committed some.
func awaitRows(t *testing.T, user shell) {
	client := must.Get(worker.Connect(t.Context(), user.run("printenv", "REDIS_URL")))
	defer client.Close()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		for _, job := range must.Get(admin.New(client).Jobs(t.Context(), admin.Filter{}, "", 1)).Jobs {
			if must.Get(progress.Read(t.Context(), client, job.ID)).Done > 0 {
				return
			}
		}
	}
	t.Fatal("the import loaded no row")
}

// expectReport runs the program to its end, where it must print what the README shows.
func expectReport(t *testing.T, user shell, rows int) {
	want := fmt.Sprintf("completed: %d %s", rows, fromREADME("(?s)completed: \\d+ (.*?)\n```"))
	if got := user.run("./first"); got != want {
		t.Errorf("it printed\n%s\nwant\n%s", got, want)
	}
}
