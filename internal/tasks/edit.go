package tasks

import (
	"context"

	"github.com/baton/baton/internal/script"
)

type edit string

const (
	putTask    edit = "put"
	pauseTask  edit = "pause"
	resumeTask edit = "resume"
	removeTask edit = "remove"
)

type editRequest struct {
	Edit            edit
	Key, Definition string
}

type editReply struct{ Found bool }

var editScript = script.New[editRequest, editReply](Lua, "edit.lua")

// Put adds a task or replaces its definition.
func (s Store) Put(ctx context.Context, key, definition string) error {
	return s.edit(ctx, editRequest{putTask, key, definition})
}

// Pause stops a task from coming due.
func (s Store) Pause(ctx context.Context, key string) error {
	return s.edit(ctx, editRequest{Edit: pauseTask, Key: key})
}

// Resume lets a paused task carry on from now.
func (s Store) Resume(ctx context.Context, key string) error {
	return s.edit(ctx, editRequest{Edit: resumeTask, Key: key})
}

// Remove removes a task, and succeeds if there is none: it may be the call's second copy.
func (s Store) Remove(ctx context.Context, key string) error {
	_, err := editScript.Run(ctx, s.home, editRequest{Edit: removeTask, Key: key})
	return err
}

func (s Store) edit(ctx context.Context, request editRequest) error {
	reply, err := editScript.Run(ctx, s.home, request)
	if err == nil && !reply.Found {
		return ErrNoTask
	}
	return err
}
