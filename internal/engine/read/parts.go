package read

import (
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// How many files are opened, and how many parts fetched, ahead of their turn. A part takes a request
// for each column.
const (
	filesAhead = 32
	partsAhead = 8
)

// openBytes is about what a file holds once it is open: its footer, or all of it if it is small.
func openBytes(f *manifest.File, columns int) int64 {
	const perColumn = 2 << 10
	return 2 * min(f.Size, 512<<10+perColumn*int64(columns))
}

func (r *stackRun) openBytes() (bytes int64) {
	for _, f := range r.stack {
		bytes += openBytes(f, len(r.Schema.Fields))
	}
	return bytes
}

// parts opens the run, and divides its rows into runs that can be read side by side. Each step
// fetches the first bytes of one. A step without bytes leaves that to the run, as they would take
// more than memory. The run itself has no rows afterwards.
func (r *stackRun) parts(memory int64) ([]step[*stackRun], error) {
	if r.openStack == nil {
		if err := r.open(); err != nil {
			return nil, err
		}
	}
	whole := *r
	r.openStack = new(openStack) // the parts alone keep the files in memory
	if len(whole.left) == 0 {
		return nil, nil
	}
	if len(whole.files) != 1 || whole.files[0].cursor != nil {
		var stored int64
		for _, f := range whole.files {
			stored += f.Size
		}
		return []step[*stackRun]{whole.fetching(stored, memory)}, nil
	}
	var parts []step[*stackRun]
	f := whole.files[0]
	for group, rows := range f.groups {
		selected := countRows(clip(whole.selected, rows))
		if selected == 0 {
			continue
		}
		d := f.file.Divide(group, f.stored, datafile.PartSize{Stored: min(memory/3, r.bufferBytes(1)/2), Decoded: r.budget.part})
		var shared *datafile.Shared
		if selected > d.Rows {
			shared = datafile.NewShared()
		} else {
			d.Rows = rows.To - rows.From
		}
		for from := rows.From; from < rows.To; from += d.Rows {
			if part := whole.part(group, RowRange{From: from, To: min(from+d.Rows, rows.To)}, shared); len(part.left) > 0 {
				parts = append(parts, part.fetching(d.Stored, memory))
			}
		}
	}
	return parts, nil
}

// part returns a run of those of the rows of a single file that lie in part of a row group.
func (r *stackRun) part(group int, window RowRange, shared *datafile.Shared) *stackRun {
	selected := clip(r.selected, window)
	for i, rows := range selected {
		selected[i] = RowRange{From: window.From + rows.From, To: window.From + rows.To}
	}
	file, part := *r.files[0], *r
	file.nextGroup, file.shared = group, shared
	part.openStack = &openStack{
		files: []*fileReader{&file}, sources: r.sources, deleted: r.deleted,
		selected: selected, left: slices.Clone(selected),
	}
	return &part
}

func (r *stackRun) fetching(stored, memory int64) step[*stackRun] {
	bytes := min(stored, r.bufferBytes(len(r.files))*int64(len(r.files))) + int64(len(r.columns))*bytesPerIdleColumn
	if bytes > memory {
		return ready(r)
	}
	return step[*stackRun]{bytes, func() (*stackRun, error) { return r, r.fetch() }}
}

// bytesPerIdleColumn is what a cursor holds for a column before it has decoded any.
const bytesPerIdleColumn = 3 << 10

// fetch has the files of an open run get their first bytes, and decodes nothing.
func (r *stackRun) fetch() error {
	if len(r.left) == 0 {
		return nil
	}
	for _, f := range r.files {
		if err := f.advance(r.ctx, r.selected, r.readOptions()); err != nil {
			return err
		}
	}
	return nil
}
