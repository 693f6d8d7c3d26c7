// Package script runs Baton's Lua on the partitions of a Redis. It knows nothing of what the scripts are for.
//
// # Writing a script
//
// A script is a .lua file beside the .go file that declares it with [New], a request type and a reply type.
// Nothing is agreed by position or by a copied number. The linker gives the script:
//
//	req.dead_age     the request's field DeadAge
//	reply{ more = }  a reply whose field More is set
//	go.Dead          the value that its [Set] has under that name
//	--use a b        lib/a.lua and lib/b.lua, of its own Set or of one that this builds on; if indented, for that block
//
// It refuses a script that names what Go does not have, or leaves a field out. An error from Redis names the
// file and line. A library is linked as a block, so one of its locals cannot start as a global of the same name.
//
// # Rules
//
// A script may arrive twice, so it is either idempotent or guarded by a [Sequence]. One that adds work begins
// with a growing command, so that a full Redis refuses it whole; all others begin with run_even_if_full. One
// that loops over jobs stops once it is overloaded. No key that anything rests on has a TTL: expire has the
// sweep remove it.
//
// A request may have any number of arguments, which the call fits into [MaxArguments]; a plain command with a list
// goes through [InParts]. A key whose name is not a constant is made by key_of, or
// by [Partition.Key]. Both keep a brace in users' text from moving it to another slot.
//
// # Keys
//
// A partition's keys all start with its hash tag, such as "{baton:0}:". Each package lists its own. These are here:
//
//	meta               hash          the format, the number of partitions, and other packages' small values
//	stream:S, streams  string, zset  a stream's last call and its answer, until it has been idle for 15 minutes
//	expiries           zset          key → when the sweep removes it
//	lasting:NAME       string        the copy of a value that lapses: see lib/lapsing.lua
package script
