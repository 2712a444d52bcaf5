// Package datafile writes and reads Paimon's Parquet data files, as batches of Arrow arrays.
// Package anyfile opens either these or Avro files.
//
// A Writer shreds each column into leaves (shred.go), gathers a leaf's values into pages and
// chooses their encoding (encode_*.go), and holds the compressed pages until the row group ends
// (chunk_writer.go, page.go, effort.go). A Cursor goes the other way: it matches the wanted fields to the
// file's schema (bind.go), streams each leaf's pages (page_reader.go, leaf_reader.go, decode_*.go),
// brings the values to their canonical type (convert.go) and rebuilds the nesting (assemble.go).
//
// To read selected rows (seek.go), it finds their pages by the offset index or by the pages'
// headers (locate.go). A File keeps the indexes and dictionaries that this needs (kept.go), and the
// statistics of pages (page_stats.go). Several cursors can read the parts of one row group (parts.go).
//
// Every page that it writes has a checksum, and so have the page indexes and the footer
// (footer/seal.go).
//
// The package exists because arrow-go's pqarrow neither writes nor checks page checksums, and is
// slower; BenchmarkWrite and BenchmarkRead compare the two.
package datafile
