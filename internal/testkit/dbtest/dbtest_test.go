package dbtest

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"testing"

	"github.com/baton/baton/internal/testkit/testenv"
)

func TestServerListensAndLeavesNoFiles(t *testing.T) {
	for name, start := range map[string]func(...string) (*Server, error){"postgres": StartPostgres, "mariadb": StartMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := start()
			testenv.Check(t, err)
			if conn, err := net.Dial("tcp", "127.0.0.1:"+s.port); err != nil {
				t.Error(err)
			} else {
				conn.Close()
			}
			s.Close()
			if _, err := os.Stat(s.dir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s is still there: %v", s.dir, err)
			}
		})
	}
}
