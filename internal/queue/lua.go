package queue

import (
	"embed"
	"reflect"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

//go:embed *.lua lib
var files embed.FS

// Lua is the scripts of jobs, with all that they share with Go.
var Lua = script.NewSet("queue", files, script.Lua, constants())

func constants() script.Constants {
	c := script.Constants{
		"RecordShape": shapeOf(reflect.TypeFor[job.Meta]()), "IDLength": job.IDLength, "LargePayload": job.LargePayload,
		"SuspectStreak": job.SuspectStreak, "FatalStreak": job.FatalStreak, "VersionMark": job.VersionMark, "RateGate": job.RateGate,
		"RankBand": int64(rankBand), "LongValue": strings.Repeat("-", 65), "Lost": Lost, "Again": again, "FirstPosition": firstPosition, "SpawnMessage": spawnMessage,
		"RunPattern": runPattern,

		"TenantMark": job.TenantMark, "MaxPriority": job.MaxPriority, "Hold": Hold,
		"FirstTurn": int64(firstTurn), "TurnLength": turnLength, "TurnGaps": turnGaps, "ContenderDepth": contenderDepth,

		"Never": job.Never, "NoChildren": job.NoChildren, "DueField": job.DueField, "SignalField": job.SignalField,
		"LeastSignal": job.LeastSignal, "MaxEarlySignals": job.MaxEarlySignals, "EventSignal": EventSignal, "EventSignalRefused": EventSignalRefused,
		"MaxItemArgs": job.MaxItemArgs, "MergedFields": job.MergedFields, "Merged": merged,

		"ByClaim": job.ByClaim, "WhenDue": job.WhenDue, "ByExpiry": job.ByExpiry, "ByTrim": job.ByTrim,

		"Obstacles": job.Obstacles,
		"Damaged":   job.Damaged, "NoUnit": job.NoUnit, "NoRestart": job.NoRestart, "KeyTaken": job.KeyTaken, "NoSuchJob": noSuchJob,
		"TenantPaused": job.TenantPaused,

		"EndCompleted": job.EndCompleted, "EndInterrupted": job.EndInterrupted, "EndFailed": job.EndFailed, "EndDead": job.EndDead,
		"EndSnoozed": job.EndSnoozed, "EndYielded": job.EndYielded, "EndWaiting": job.EndWaiting, "EndUnstarted": job.EndUnstarted,
		"EndLeft": job.EndLeft, "EndStray": job.EndStray, "EndCrashed": job.EndCrashed, "EndDisplaced": job.EndDisplaced,

		"SignalStop": signalStop, "SignalDue": signalDue, "SignalFollowUps": signalFollowUps, "SignalQueues": signalQueues,
	}
	exits, needs, allowed := map[job.State]job.Exit{}, map[job.State]string{}, map[job.Action]string{}
	for _, rule := range job.Lifecycle {
		c[constantName(rule.State)] = rule.State
		if rule.Exit != "" {
			exits[rule.State] = rule.Exit
		}
		if rule.Spelled() {
			needs[rule.State] = rule.Needs
		}
		for _, action := range rule.Actions {
			c[constantName(action)] = action
			allowed[action] += " " + string(rule.State) + " "
		}
	}
	c["Exits"], c["Needs"], c["StatesAllowing"] = exits, needs, allowed
	return c
}

// constantName is that of a state or an action in Go.
func constantName[T ~string](value T) string {
	return strings.ToUpper(string(value[:1])) + string(value[1:])
}

// shapeOf describes a type of the record for lib/damage.lua: a Lua type, "whole", or a table of shapes.
func shapeOf(t reflect.Type) any {
	switch t.Kind() {
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Pointer:
		return shapeOf(t.Elem())
	case reflect.Slice:
		return script.Constants{"each": shapeOf(t.Elem())}
	case reflect.Struct:
		shape := script.Constants{}
		for _, f := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if luaType := f.Tag.Get("lua"); luaType != "" {
				shape[name] = luaType
			} else if name != "" && name != "-" {
				shape[name] = shapeOf(f.Type)
			}
		}
		return shape
	}
	return "whole"
}
