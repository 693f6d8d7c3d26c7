package main

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestMain(m *testing.M) {
	if os.Getenv(planVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func records(r io.Reader) [][]string {
	reader := csv.NewReader(r)
	reader.FieldsPerRecord = -1
	return must.Get(reader.ReadAll())
}

// exact runs the demo, checks its files against what encoding/csv makes of the input, and returns what it printed.
func exact(t *testing.T, input io.Reader, args ...string) string {
	t.Helper()
	out, printed := t.TempDir(), new(strings.Builder)
	if err := run(t.Context(), append([]string{"-out", out}, args...), printed); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	var good [][]string
	bad := []string{"row"}
	for i, record := range records(input) {
		if i == 0 || len(record) == len(good[0]) {
			good = append(good, record)
		} else {
			bad = append(bad, strconv.Itoa(i+1))
		}
	}
	read := func(name string) io.Reader {
		return strings.NewReader(string(must.Get(os.ReadFile(filepath.Join(out, name)))))
	}
	if got := records(must.Get(gzip.NewReader(read(rowsFile)))); !slices.EqualFunc(got, good, slices.Equal) {
		t.Errorf("the %d rows differ from the %d good ones", len(got), len(good))
	}
	if got := records(read(errorsFile)); !slices.EqualFunc(got, bad, func(line []string, row string) bool { return line[0] == row }) {
		t.Errorf("reported %q, want rows %q", got, bad)
	}
	return printed.String()
}

func wantHandOvers(t *testing.T, printed string, deploys, kills int) {
	t.Helper()
	if strings.Count(printed, "SIGTERM") != deploys || strings.Count(printed, "kill -9") != kills || !strings.Contains(printed, "Failed attempts: 0") {
		t.Errorf("want %d deploys and %d kills in\n%s", deploys, kills, printed)
	}
}

func TestSampleIsExactWithNoFlags(t *testing.T) {
	wantHandOvers(t, exact(t, sample()), 3, 1)
}

func TestRealFileIsExactOnRealRedisAndCloudStorage(t *testing.T) {
	const file = "../../../shared/data/world-cities.csv"
	input, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip(err)
	}
	defer input.Close()
	store := gcstest.Start(t)
	t.Setenv("STORAGE_EMULATOR_HOST", store.URL)
	redis := "redis://" + redistest.Real(t).Client(t).Options().Addr
	wantHandOvers(t, exact(t, input, "-redis", redis, "-store", store.Bucket.URL(), "-deploys", "2", file), 2, 1)
	for obj, err := range store.Bucket.List(t.Context(), "") {
		t.Errorf("left %s, %v", obj.Name, err)
	}
}

func TestFileWithFewerRowsThanHandOvers(t *testing.T) {
	for _, content := range []string{"a,b\n", "a,b\n1,2\n3\n"} {
		file := filepath.Join(t.TempDir(), "tiny.csv")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if printed := exact(t, strings.NewReader(content), "-kills", "0", file); !strings.Contains(printed, "too few rows") {
			t.Error(printed)
		}
	}
}

func TestBadInputIsAClearError(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"binary.csv": "\x00\x01\x02\x00", errorsFile: "row\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"missing.csv": "missing.csv", "binary.csv": "not text", errorsFile: "another -out"} {
		if err := run(t.Context(), []string{"-out", dir, filepath.Join(dir, name)}, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", name, err, want)
		}
	}
}
