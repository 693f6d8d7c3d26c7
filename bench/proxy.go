package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

// roundTrip is what the proxy adds, all of it on the way to the server.
const roundTrip = time.Millisecond

func init() { children["proxy"] = func(args []string) error { return proxy(args[0]) } }

// distant puts a system's server behind the proxy.
func distant(s system) system {
	serve := s.serve
	s.serve = func(t *trial) (string, error) {
		added, err := calibrate(t)
		if err != nil {
			return "", err
		}
		t.note = fmt.Sprint("round trip ", added.Round(10*time.Microsecond))
		addr, err := serve(t)
		if err != nil {
			return "", err
		}
		return startProxy(t, addr)
	}
	return s
}

// startProxy uses a process of its own, so that no contender's scheduler or collector holds it up.
func startProxy(t *trial, target string) (addr string, err error) {
	p, err := t.start(child("proxy", target), "\n")
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(p.Output()), nil
}

// calibrate returns the median round trip through a proxy to a server that does no work.
func calibrate(t *trial) (time.Duration, error) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn) // a failure shows at the other end
			conn.Close()
		}
	}()
	addr, err := startProxy(t, echo.Addr().String())
	if err != nil {
		return 0, err
	}
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	trips := make([]time.Duration, 31)
	for i := range trips {
		start, b := time.Now(), []byte{0}
		if _, err := conn.Write(b); err != nil {
			return 0, err
		}
		if _, err := conn.Read(b); err != nil {
			return 0, err
		}
		trips[i] = time.Since(start)
	}
	slices.Sort(trips)
	return trips[len(trips)/2], nil
}

// A packet is bytes on their way to the server, or with none, the end of a connection.
type packet struct {
	to   net.Conn
	data []byte
	due  time.Time
}

// proxy prints its address and relays connections to target. As on a real wire, packets are delayed
// side by side, so pipelining pays.
func proxy(target string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	wire := make(chan packet, 1<<16)
	go func() {
		for p := range wire {
			sleepUntil(p.due)
			if _, err := p.to.Write(p.data); err != nil || len(p.data) == 0 {
				p.to.Close()
			}
		}
	}()
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			return err
		}
		go func() {
			// Hiding the types keeps io.Copy from splicing, which costs more for small replies.
			_, _ = io.Copy(struct{ io.Writer }{client}, struct{ io.Reader }{server})
			client.Close()
		}()
		go func() {
			buf := make([]byte, 64<<10)
			for n := 1; n > 0; {
				n, _ = client.Read(buf) // any error ends the connection
				wire <- packet{server, bytes.Clone(buf[:n]), time.Now().Add(roundTrip)}
			}
		}()
	}
}
