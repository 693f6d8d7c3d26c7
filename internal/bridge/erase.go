package bridge

import "github.com/baton/baton/internal/sqlstore"

// Eraser returns the tables of a sqldb.AnyDB.
func Eraser(db Linked[any]) sqlstore.Eraser { return (*db.follow()).(sqlstore.Eraser) }
