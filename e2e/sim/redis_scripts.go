package main

import (
	"crypto/sha1"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	luajson "github.com/alicebob/miniredis/v2/gopher-json"
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/baton/baton/internal/testkit/must"
)

// An edit changes every script on its way into the server, to put a fault back.
type edit struct {
	pattern     *regexp.Regexp
	replacement string
	applied     func()
}

// scripts runs Lua for a redisServer. It stands in for the EVAL of miniredis, which makes a new interpreter for
// each call, and has no place to fail one of a script's commands.
type scripts struct {
	server *redisServer
	lua    *lua.LState
	edits  []edit
	loaded map[string]*lua.LFunction // by SHA-1

	// fails, if set, is asked before each command of a script whether that one fails.
	fails func(command []string) bool
}

func newScripts(server *redisServer, edits []edit) *scripts {
	l := lua.NewState(lua.Options{SkipOpenLibs: true, RegistrySize: 20_000})
	s := &scripts{server: server, lua: l, edits: edits, loaded: map[string]*lua.LFunction{}}
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenTable, lua.OpenString, lua.OpenMath, luajson.Loader} {
		open(l)
	}
	l.SetGlobal("cjson", l.Get(-1))
	l.SetTop(0)
	l.SetGlobal("redis", l.SetFuncs(l.NewTable(), map[string]lua.LGFunction{
		"call":  func(*lua.LState) int { return s.command(true) },
		"pcall": func(*lua.LState) int { return s.command(false) },
		"sha1hex": func(l *lua.LState) int {
			l.Push(lua.LString(sha1Hex(l.CheckString(1))))
			return 1
		},
	}))
	return s
}

func sha1Hex(text string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(text))) }

func (s *scripts) eval(command []string) []byte {
	sha := command[1]
	if command[0] == "eval" {
		sha = sha1Hex(command[1])
		s.loaded[sha] = s.lua.NewFunctionFromProto(compile(s.edited(command[1])))
	}
	if s.loaded[sha] == nil {
		return errorReply("NOSCRIPT No matching script. Please use EVAL.")
	}
	keys, _ := strconv.Atoi(command[2])
	s.setList("KEYS", command[3:3+keys])
	s.setList("ARGV", command[3+keys:])
	defer s.lua.SetTop(0)
	s.lua.Push(s.loaded[sha])
	if err := s.lua.PCall(0, 1, nil); err != nil {
		return errorReply(fmt.Sprintf("ERR %q, script: %s", err, sha))
	}
	return appendValue(nil, s.lua.Get(-1))
}

func (s *scripts) setList(name string, values []string) {
	list := s.lua.CreateTable(len(values), 0)
	for i, value := range values {
		list.RawSetInt(i+1, lua.LString(value))
	}
	s.lua.SetGlobal(name, list)
}

// command is redis.call, or redis.pcall if an error is not raised.
func (s *scripts) command(raises bool) int {
	command := make([]string, s.lua.GetTop())
	for i := range command {
		command[i] = s.lua.CheckString(i + 1)
	}
	var reply []byte
	if raises && s.fails != nil && s.fails(command) {
		reply = errorReply("ERR " + injected)
	} else {
		reply = s.server.do(command)
	}
	value, _ := parseValue(s.lua, reply)
	if raises && reply[0] == '-' {
		s.lua.Error(value, 0)
	}
	s.lua.Push(value)
	return 1
}

func (s *scripts) edited(text string) string {
	for _, e := range s.edits {
		if e.pattern.MatchString(text) {
			text = e.pattern.ReplaceAllString(text, e.replacement)
			e.applied()
		}
	}
	return text
}

var compiled sync.Map // text → *lua.FunctionProto, for all rounds

func compile(text string) *lua.FunctionProto {
	if proto, ok := compiled.Load(text); ok {
		return proto.(*lua.FunctionProto)
	}
	proto := must.Get(lua.Compile(must.Get(parse.Parse(strings.NewReader(text), "user_script")), "user_script"))
	compiled.Store(text, proto)
	return proto
}
