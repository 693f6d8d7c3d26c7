package s3test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"

	"github.com/baton/baton/internal/testkit/testenv"
)

// MinIO is a running minio server.
type MinIO struct {
	*testenv.Process
	URL string
}

// StartMinIO runs the minio on the PATH, with its data in dir. The caller kills it.
func StartMinIO(dir string) (*MinIO, error) {
	program, err := exec.LookPath("minio")
	if err != nil {
		return nil, fmt.Errorf("minio is %w", testenv.ErrNotInstalled)
	}
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + port
	cmd := exec.Command(program, "server", "--address", address, "--certs-dir", dir+"/certs", dir+"/data")
	cmd.Env = []string{
		"HOME=" + dir, "MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off", "AWS_EC2_METADATA_DISABLED=true",
	}
	process, err := testenv.Start(cmd, "API: ")
	return &MinIO{process, "http://" + address}, err
}

// Proxy passes requests on as they were signed.
func (m *MinIO) Proxy() http.Handler {
	target, _ := url.Parse(m.URL) // made above
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // tests cut requests short
	return proxy
}
