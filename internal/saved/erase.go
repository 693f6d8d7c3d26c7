package saved

// NoteFile names a file that the job writes and that outlasts it, so that an erasure can list it.
func (c *Commit) NoteFile(file string) { c.write("SADD", untilExpiry, "files", file) }
