package stats

import (
	"context"

	"github.com/baton/baton/internal/script"
)

type editIncidentRequest struct{ ID, Field, Value string }

type editIncidentReply struct{ Exists bool }

var editIncidentScript = script.New[editIncidentRequest, editIncidentReply](Lua, "edit_incident.lua")

// EditIncident sets an incident's "status" or "assignee", and reports whether it exists.
func (s Store) EditIncident(ctx context.Context, id, field, value string) (bool, error) {
	reply, err := editIncidentScript.Run(ctx, s.home, editIncidentRequest{id, field, value})
	return reply.Exists, err
}
