// Package sqlload writes rows to a user's table in bulk, with the result of writing them one at a time.
//
// An [Encoder] turns structs or records into [Rows], and refuses each value that its column would cut or
// change. A [Writer] sends those in statements as large as it can:
//
//   - A statement that fails is undone, and a [Splitter] narrows it down to one row. So a bulk statement may
//     fail where single ones would not.
//   - It must never succeed where they would fail. The catalog says for which tables it could, as when a
//     trigger would see later rows, and those get a statement for each row.
//
// A dry run is in rehearse.go.
package sqlload
