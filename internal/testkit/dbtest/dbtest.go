// Package dbtest starts PostgreSQL and MariaDB for tests and benchmarks, each on a loopback port
// with a directory of its own. It imports no driver: callers bring theirs.
//
// If the programs are missing, the error wraps [testenv.ErrNotInstalled]; tests pass it to
// [testenv.Check].
package dbtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/baton/baton/internal/testkit/testenv"
)

// A Server is a running database server with an empty database and a superuser without a password.
type Server struct {
	// DSN is in the form that the usual driver takes: pgx or go-sql-driver/mysql.
	DSN string

	dir, port string
	account   *syscall.SysProcAttr
	stop      os.Signal
	proc      *testenv.Process
}

// StartPostgres starts PostgreSQL, which the caller must Close. Args are further command-line
// settings, such as "-c", "fsync=off".
func StartPostgres(args ...string) (*Server, error) {
	initdb, err := find("initdb", "/usr/lib/postgresql/*/bin")
	if err != nil {
		return nil, err
	}
	return start("postgres", func(s *Server) (err error) {
		if err := s.run(initdb, "-D", s.dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"); err != nil {
			return err
		}
		s.DSN = "postgres://postgres@127.0.0.1:" + s.port + "/postgres?sslmode=disable"
		s.stop = syscall.SIGQUIT // at once, but taking its children and shared memory along
		args = slices.Concat([]string{"-D", s.dir, "-h", "127.0.0.1", "-p", s.port, "-k", ""}, args)
		s.proc, err = testenv.Start(s.command(filepath.Join(filepath.Dir(initdb), "postgres"), args...), "ready to accept connections")
		return err
	})
}

// StartMariaDB starts MariaDB, which the caller must Close. Args are further command-line settings,
// such as "--innodb-lock-wait-timeout=5".
func StartMariaDB(args ...string) (*Server, error) {
	install, err := find("mariadb-install-db", "/usr/bin")
	if err != nil {
		return nil, err
	}
	mariadbd, err := find("mariadbd", "/usr/sbin")
	if err != nil {
		return nil, err
	}
	return start("mysql", func(s *Server) (err error) {
		common := []string{"--no-defaults", "--datadir=" + s.dir, "--innodb-log-file-size=8M"}
		if err := s.run(install, append(common, "--auth-root-authentication-method=normal")...); err != nil {
			return err
		}
		s.DSN = "root@tcp(127.0.0.1:" + s.port + ")/test?parseTime=true"
		s.stop = os.Kill
		listen := []string{"--bind-address=127.0.0.1", "--port=" + s.port, "--socket=" + filepath.Join(s.dir, "socket")}
		s.proc, err = testenv.Start(s.command(mariadbd, slices.Concat(common, listen, args)...), "ready for connections")
		return err
	})
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	if s.proc != nil {
		s.proc.Stop(s.stop)
	}
	_ = os.RemoveAll(s.dir) // at worst a temporary directory stays
}

// start gives launch a directory and a port. Neither server will run as root, so root runs them as
// the named account.
func start(account string, launch func(*Server) error) (_ *Server, err error) {
	s := &Server{}
	if s.port, err = testenv.FreePort(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "dbtest"); err != nil {
		return nil, err
	}
	s.account, err = dropRoot(account, s.dir)
	if err == nil {
		err = launch(s)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// find looks on PATH, then in the directories where Debian keeps the program.
func find(program, dirs string) (string, error) {
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	if paths, _ := filepath.Glob(filepath.Join(dirs, program)); len(paths) > 0 {
		return paths[len(paths)-1], nil
	}
	return "", fmt.Errorf("%s is %w", program, testenv.ErrNotInstalled)
}

func (s *Server) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.account
	return cmd
}

func (s *Server) run(path string, args ...string) error {
	if out, err := s.command(path, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", path, err, out)
	}
	return nil
}
