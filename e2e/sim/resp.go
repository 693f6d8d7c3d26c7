package main

import (
	"bufio"
	"bytes"
	"io"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

// This file speaks version 2 of Redis's protocol. Its only peers are go-redis and miniredis, so it trusts them.

func readCommand(r *bufio.Reader) ([]string, error) {
	count, err := readLength(r)
	if err != nil {
		return nil, err
	}
	command := make([]string, count)
	for i := range command {
		size, err := readLength(r)
		if err != nil {
			return nil, err
		}
		word := make([]byte, size+2)
		if _, err := io.ReadFull(r, word); err != nil {
			return nil, err
		}
		command[i] = string(word[:size])
	}
	return command, nil
}

func readLength(r *bufio.Reader) (int, error) {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(line[1 : len(line)-2]))
}

func errorReply(text string) []byte { return []byte("-" + text + "\r\n") }

func appendHeader(reply []byte, sort byte, n int) []byte {
	return append(strconv.AppendInt(append(reply, sort), int64(n), 10), "\r\n"...)
}

func appendText(reply []byte, text string) []byte {
	return append(append(appendHeader(reply, '$', len(text)), text...), "\r\n"...)
}

// appendValue turns what a script returned into a reply.
func appendValue(reply []byte, value lua.LValue) []byte {
	switch value := value.(type) {
	case lua.LString:
		return appendText(reply, string(value))
	case lua.LNumber:
		return appendHeader(reply, ':', int(value))
	case *lua.LTable:
		if failure := value.RawGetString("err"); failure != lua.LNil {
			return append(reply, errorReply(failure.String())...)
		}
		length := 0
		for value.RawGetInt(length+1) != lua.LNil {
			length++
		}
		reply = appendHeader(reply, '*', length)
		for i := range length {
			reply = appendValue(reply, value.RawGetInt(i+1))
		}
		return reply
	}
	if value == lua.LTrue {
		return appendHeader(reply, ':', 1)
	}
	return appendHeader(reply, '$', -1)
}

// parseValue turns a reply into what a script sees.
func parseValue(l *lua.LState, reply []byte) (value lua.LValue, rest []byte) {
	line, rest, _ := bytes.Cut(reply[1:], []byte("\r\n"))
	if reply[0] == '+' || reply[0] == '-' {
		status := l.CreateTable(0, 1)
		status.RawSetString(map[byte]string{'+': "ok", '-': "err"}[reply[0]], lua.LString(line))
		return status, rest
	}
	n, _ := strconv.Atoi(string(line))
	switch {
	case reply[0] == ':':
		return lua.LNumber(n), rest
	case n < 0:
		return lua.LFalse, rest
	case reply[0] == '$':
		return lua.LString(rest[:n]), rest[n+2:]
	}
	list := l.CreateTable(n, 0)
	for i := range n {
		value, rest = parseValue(l, rest)
		list.RawSetInt(i+1, value)
	}
	return list, rest
}
