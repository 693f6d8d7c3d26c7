package redistest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

// LeastRights are the ACL rules that the manual gives for Baton's user.
const LeastRights = "~{baton:* &{baton:* +@hash +@list +@set +@sortedset +@stream +@string -@dangerous " +
	"+del +unlink +exists +pexpire +persist +pttl +eval +evalsha +time +publish +subscribe " +
	"+ping +select +info +wait +command +cluster|slots +cluster|shards"

// User returns the settings that give a server an ACL user with [LeastRights].
func User(name, password string) []string {
	return append([]string{"--user", name, "on", ">" + password}, strings.Fields(LeastRights)...)
}

// TLS makes a certificate for loopback. It returns the settings that make a server or a group speak
// only TLS and demand that certificate, and the query of a URL that connects to it.
func TLS(t testing.TB) (args []string, query string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	testenv.Check(t, err)
	template := &x509.Certificate{
		DNSNames: []string{"redis.test"}, IPAddresses: []net.IP{net.ParseIP(host)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	template.Subject.CommonName = "redistest"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testenv.Check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testenv.Check(t, err)

	file := filepath.Join(t.TempDir(), "redis.pem")
	testenv.Check(t, os.WriteFile(file, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	), 0o600))
	return tlsArgs(file), url.Values{"tls_ca_file": {file}, "tls_cert_file": {file}, "tls_key_file": {file}}.Encode()
}

func tlsArgs(file string) []string {
	if file == "" {
		return nil
	}
	return []string{
		"--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", file,
		"--tls-replication", "yes", "--tls-cluster", "yes",
	}
}

// tlsFile returns the file that [TLS] put in args, or "".
func tlsFile(args []string) string {
	if i := slices.Index(args, "--tls-cert-file"); i >= 0 {
		return args[i+1]
	}
	return ""
}

func (s *Server) tlsConfig() *tls.Config {
	file := tlsFile(s.args)
	if file == "" {
		return nil
	}
	pair, _ := tls.LoadX509KeyPair(file, file) // the server has read it
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}
}
