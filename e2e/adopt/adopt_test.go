//go:build unix

// Package adopt_test gets Baton the way a new user does, from outside the checkout.
package adopt_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/baton/baton/internal/testkit/must"
)

const (
	modulePath = "github.com/baton/baton"
	checkout   = "../.."
)

// A shell runs commands in one folder.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	return cmd
}

func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	out, err := s.command(name, args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// version is one that no cache has seen. The tests share it, so that only the first compiles it.
var version = fmt.Sprintf("v0.1.%d", time.Now().UnixNano())

// release copies the checkout's files to a new repository, and tags them.
func release(t *testing.T) (repository string) {
	repository = t.TempDir()
	for name := range strings.SplitSeq(shell{t: t, dir: checkout}.run("git", "ls-files", "--cached", "--others", "--exclude-standard"), "\n") {
		if text, err := os.ReadFile(filepath.Join(checkout, name)); err == nil {
			must.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(repository, name)), 0o755))
			must.OK(t, os.WriteFile(filepath.Join(repository, name), text, 0o644))
		}
	}
	git := shell{t: t, dir: repository}
	git.run("git", "init", "-q")
	git.run("git", "add", ".")
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Release")
	git.run("git", "tag", version)
	return repository
}

// publish puts a release on a proxy of its own. It returns the setting that makes go look there first.
func publish(t *testing.T) (setting string) {
	repository := release(t)
	proxy := t.TempDir()
	base := filepath.Join(proxy, modulePath, "@v", version)
	must.OK(t, os.MkdirAll(filepath.Dir(base), 0o755))
	archive, err := os.Create(base + ".zip")
	must.OK(t, err)
	must.OK(t, zip.CreateFromVCS(archive, module.Version{Path: modulePath, Version: version}, repository, version, ""))
	must.OK(t, archive.Close())
	must.OK(t, os.Link(filepath.Join(repository, "go.mod"), base+".mod"))
	must.OK(t, os.WriteFile(base+".info", fmt.Appendf(nil, `{"Version":%q}`, version), 0o644))
	must.OK(t, os.WriteFile(filepath.Join(filepath.Dir(base), "list"), []byte(version+"\n"), 0o644))
	return "GOPROXY=file://" + proxy + "," + shell{t: t}.run("go", "env", "GOPROXY")
}

// newUser returns a shell in a new module that requires a release, from where the settings say.
func newUser(t *testing.T, settings ...string) shell {
	user := shell{t, t.TempDir(), append(settings, "GONOSUMDB=*", "GOFLAGS="+os.Getenv("GOFLAGS")+" -mod=mod -modcacherw -buildvcs=false")}
	t.Cleanup(func() { forgetRelease(t, user.run("go", "env", "GOMODCACHE")) })
	user.run("go", "mod", "init", "example.com/first")
	user.run("go", "get", modulePath+"@"+version)
	return user
}

// forgetRelease takes the release out of the module cache, so that the next test has to fetch it.
func forgetRelease(t *testing.T, cache string) {
	downloads := must.Get(filepath.Glob(filepath.Join(cache, "cache", "download", modulePath, "@v", version+".*")))
	for _, path := range append(downloads, filepath.Join(cache, modulePath+"@"+version)) {
		must.OK(t, os.RemoveAll(path))
	}
}

func TestFromAModuleZipTheFirstProgramResumesAfterCtrlC(t *testing.T) {
	const rows = 600_000 // enough for many commits, so that the signal comes before the last
	user := adopt(t, publish(t))
	writeStaff(t, user.dir, rows)

	var output strings.Builder
	first := user.command("./first")
	first.Stdout, first.Stderr = &output, &output
	must.OK(t, first.Start())
	t.Cleanup(func() { _ = first.Process.Kill() }) // it has ended, unless the test failed
	awaitRows(t, user)
	must.OK(t, first.Process.Signal(os.Interrupt))
	must.OK(t, first.Wait())
	if !regexp.MustCompile(`^ready: [1-9]\d* rows done`).MatchString(output.String()) {
		t.Fatalf("it did not stop partway:\n%s", &output)
	}

	expectReport(t, user, rows)
	if listing := user.run("./baton", "jobs", "list"); strings.Count(listing, "staff.csv") != 1 {
		t.Errorf("the two runs were not one job:\n%s", listing)
	}
}

// go mod tidy also records what the tests of a program's imports need, so one heavy import in a test is enough.
func TestNoCloudSDKOrDatabaseReachesAProgramsGoSum(t *testing.T) {
	user := newUser(t, publish(t))
	program := "package main\n"
	for _, name := range strings.Fields("worker iteration admin autoscale checkpoint monitor progress recurring signals sqldb testutil web") {
		program += fmt.Sprintf("import _ %q\n", modulePath+"/"+name)
	}
	must.OK(t, os.WriteFile(filepath.Join(user.dir, "main.go"), []byte(program), 0o644))
	user.run("go", "mod", "tidy")

	sums := string(must.Get(os.ReadFile(filepath.Join(user.dir, "go.sum"))))
	if !strings.Contains(sums, "github.com/redis/go-redis") {
		t.Fatalf("go.sum lacks even the Redis client:\n%s", sums)
	}
	for _, heavy := range []string{"cloud.google.com", "github.com/aws", "google.golang.org", "fake-gcs-server", "sqlite", "prometheus", "opentelemetry"} {
		if name := regexp.MustCompile(`\S*` + regexp.QuoteMeta(heavy) + `\S*`).FindString(sums); name != "" {
			t.Errorf("go.sum has %s:\n%s", name, user.run("go", "mod", "why", "-m", name))
		}
	}
}

func TestFromAGitURL(t *testing.T) {
	repository := release(t)
	user := adopt(t, "GOPRIVATE="+filepath.Dir(modulePath), "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath)
	writeStaff(t, user.dir, 10)
	expectReport(t, user, 10)
}
