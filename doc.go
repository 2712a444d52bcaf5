// Package tarn reads and writes Apache Paimon tables, in pure Go.
//
// [Open] a warehouse, then [Catalog.Create] or find a [Table]. A [Writer] takes Arrow batches, or
// structs through [WriteRows], and makes them visible all at once with [Writer.Commit]. In a table
// with a key, a row replaces any earlier row with that key. A [Scan] reads one version of a table
// as Arrow batches, or as structs through [Rows].
//
// To write exactly once, see [CommitOptions]. To mirror another database, see [RowKind] and
// [IcebergView]. To fill in a column and follow what changed, see [Table.Merge] and [Table.Changes].
//
// # Goroutines and processes
//
// Every function and method may be called from several goroutines at once, also on one [Catalog],
// [Table], [Writer] or [Scan]. Only a Writer needs closing. Any number of processes may read and
// write one table. To spread a single scan or commit over processes, see [Split] and [Prepared].
//
// # Memory
//
// Arguments are borrowed: a call only reads its batches, slices, maps and options, and only until it
// returns. They may then be changed or released, and until then be lent to other calls too. A batch
// that an input iterator yields is borrowed until yield returns. [Open] and [BatchesOf] say what
// they keep for longer.
//
// Results are the caller's own: Tarn keeps no reference to them, so they stay valid for as long as
// they are held, and may be changed. The exception is the buffers of a batch, which may be shared
// and must not be written to. They live on the Go heap, so releasing a batch is allowed but not
// needed. A type that is called a plain value refers to no memory that can change.
//
// # Options and errors
//
// A nil pointer to options is the same as their zero value. Test errors with errors.Is against
// [ErrInvalid] and its kin; their text may change. An iterator yields an error at most once, as its
// last element, and frees what it holds when the loop ends.
//
// # Later releases
//
// Structs may gain fields, so name the fields in a literal, and do not compare options with ==. A
// plain value stays comparable. Metadata may gain columns, and sets of names such as
// [Explanation.Skipped] may gain members.
package tarn
