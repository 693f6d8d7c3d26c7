package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

// injected is in the text of every error that the simulation causes.
const injected = "a simulated fault"

var errInjected = errors.New(injected)

// A connection is the server's end of a pipe from a process.
type connection struct {
	net.Conn
	process  *process
	messages chan []byte // once it has subscribed
}

// A call is a command on its way from a process to Redis and back.
type call struct {
	*connection
	command []string
	late    bool // its sender gave up on it long ago
	reply   []byte
	jobs    []*job // those that it changed
}

// A trap waits for a call of a process, and reports whether it struck that one. It may hang up.
type trap struct {
	beforeRedis bool
	strike      func(*call) bool
}

func (p *process) dial(context.Context, string, string) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead {
		return nil, errInjected
	}
	client, server := net.Pipe()
	c := &connection{Conn: server, process: p}
	p.connections[c] = true
	go c.serve()
	return clientEnd{client}, nil
}

// A clientEnd is like a socket in that it learns only by reading that the server has hung up.
type clientEnd struct{ net.Conn }

func (c clientEnd) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, io.ErrClosedPipe) {
		return len(p), nil
	}
	return n, err
}

// These fail only once the pipe is closed.
func (c clientEnd) SetReadDeadline(t time.Time) error  { _ = c.Conn.SetReadDeadline(t); return nil }
func (c clientEnd) SetWriteDeadline(t time.Time) error { _ = c.Conn.SetWriteDeadline(t); return nil }

func (c *connection) serve() {
	p := c.process
	defer p.locked(c.hangUp)
	for reader := bufio.NewReader(c); ; {
		command, err := readCommand(reader)
		if err != nil {
			return
		}
		// A write that fails shows at the next read.
		switch command[0] {
		case "hello": // at once, since go-redis holds a mutex meanwhile, and a wait for one stops the virtual clock
			_, _ = c.Write(errorReply("ERR unknown command"))
		case "subscribe":
			p.locked(func() { c.subscribe(command[1]) })
		default:
			_, _ = c.Write(c.carry(&call{connection: c, command: command}))
		}
	}
}

func (c *connection) carry(call *call) []byte {
	p := c.process
	p.travel()
	p.locked(func() {
		p.spring(call, true)
		if p.connections[c] {
			p.execute(call)
			p.spring(call, false)
		}
	})
	p.travel()
	return call.reply
}

// execute gives a call to Redis, and tells the model what it wrote.
func (r *round) execute(c *call) {
	reply, writes := r.redis.call(slices.Clone(c.command))
	c.reply = reply
	c.jobs = r.observe(c, writes)
	if text := string(reply); strings.HasPrefix(text, "-ERR") && c.command[0] != "info" && !isCaused(text) {
		r.violate(scriptsRun, strings.TrimSpace(text), c.jobs...)
	}
}

// spring lets the first trap that wants a call strike it.
func (p *process) spring(c *call, beforeRedis bool) {
	for i, t := range p.traps {
		if t.beforeRedis == beforeRedis && t.strike(c) {
			p.traps = slices.Delete(p.traps, i, i+1)
			return
		}
	}
}

func (c *connection) subscribe(channel string) {
	p := c.process
	if !p.connections[c] || c.messages != nil {
		return
	}
	c.messages = make(chan []byte, 1000)
	c.messages <- appendHeader(appendText(appendText([]byte("*3\r\n"), "subscribe"), channel), ':', 1)
	p.redis.listeners[channel] = append(p.redis.listeners[channel], c)
	go func() {
		for message := range c.messages {
			p.travel()
			_, _ = c.Write(message) // signals may be lost
		}
	}()
}

func (c *connection) notify(channel, text string) {
	select {
	case c.messages <- appendText(appendText(appendText([]byte("*3\r\n"), "message"), channel), text):
	default:
	}
}

func (c *connection) hangUp() {
	p := c.process
	if !p.connections[c] {
		return
	}
	delete(p.connections, c)
	_ = c.Close()
	if c.messages != nil {
		for channel, listeners := range p.redis.listeners {
			p.redis.listeners[channel] = slices.DeleteFunc(listeners, func(other *connection) bool { return other == c })
		}
		close(c.messages)
	}
}

// travel takes the time of one way between the process and Redis.
func (p *process) travel() {
	time.Sleep(p.latency)
	p.awake()
}

// isCaused reports whether an error from Redis comes of a fault, now or in an earlier copy of the call.
func isCaused(reply string) bool {
	return strings.Contains(reply, injected) || strings.Contains(reply, "first copy of this call failed")
}
