// Package tarn reads and writes Apache Paimon tables, in pure Go.
//
// [Open] a warehouse, then [Catalog.Create] or find a [Table]. A [Writer] takes Arrow batches, or
// structs through [WriteRows], and makes them visible all at once with [Writer.Commit]. In a table
// with a key, a row replaces any earlier row with that key. A [Scan] reads one version of a table
// as Arrow batches, or as structs through [Rows].
//
// # Goroutines and processes
//
// Every type may be shared by goroutines. Any number of processes may read and write one table.
// To spread a single scan or commit over processes, see [Split] and [Prepared].
//
// # Memory
//
// Tarn keeps no reference to what it is given: batches, rows and options may be changed or released
// once the call returns. What it returns belongs to the caller and stays valid for as long as it is
// held. Batches live on the Go heap, so releasing them is allowed but not needed; their buffers
// may be shared and must not be written to.
//
// # Options and errors
//
// A nil pointer to options means the defaults. Test errors with errors.Is against [ErrInvalid] and
// its kin. An iterator yields an error at most once, as its last element, and frees what it holds
// when the loop ends.
package tarn
