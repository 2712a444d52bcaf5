package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Inferred describes an input.
type Inferred struct {
	Fields []types.Field // all nullable, in the order in which they first occur
	Bytes  int64         // an estimate of the rows' size in memory
}

// finding is what a chunk of text, or the schema of a binary file, says about the columns.
type finding struct {
	guesses *cell.Columns

	file   string
	schema *arrow.Schema
	bytes  int64
}

// Infer reads every row of text, and returns types that keep every value. Parquet and Arrow files
// declare theirs. It first copies pipes to temporary files, so that Batches can follow.
func (in *Input) Infer(ctx context.Context) (Inferred, error) {
	if err := in.spoolPipes(ctx); err != nil {
		return Inferred{}, err
	}
	findings := pass(ctx, in, func(ctx context.Context, s *source, submit submitter[finding]) error {
		switch s.format {
		case formatCSV, formatTSV:
			return in.guessCSV(ctx, s, submit)
		case formatJSONL:
			return in.guessJSONL(ctx, s, submit)
		default:
			return in.describeBinary(ctx, s, submit)
		}
	})
	all := inference{declared: map[string]declaration{}}
	for found, err := range findings {
		if err != nil {
			return Inferred{}, err
		}
		if err := all.add(found); err != nil {
			return Inferred{}, errs.New(errs.Invalid, "%w", err)
		}
	}
	inferred, err := all.result(in.opts.Warn)
	if err != nil {
		return Inferred{}, errs.New(errs.Invalid, "%w", err)
	}
	return inferred, nil
}

func (in *Input) spoolPipes(ctx context.Context) error {
	for _, s := range in.sources {
		if s.pipe == nil {
			continue
		}
		c, err := s.open(ctx, func(int) {})
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		err = s.spool(ctx, c)
		if c.close(); err != nil {
			return err
		}
	}
	return nil
}

type inference struct {
	columns  cell.Columns
	declared map[string]declaration
	bytes    int64
}

type declaration struct {
	file string
	t    types.Type
}

func (all *inference) add(found finding) error {
	if found.schema != nil {
		all.bytes += found.bytes
		for _, f := range found.schema.Fields() {
			if err := all.declare(found.file, f); err != nil {
				return fmt.Errorf("%s: %w", found.file, err)
			}
		}
		return nil
	}
	parts := 0
	for i, name := range found.guesses.Names {
		all.columns.Named([]byte(name)).Merge(found.guesses.Guesses[i])
	}
	for _, guess := range all.columns.Guesses {
		parts += guess.Size()
	}
	if parts > cell.MaxColumns {
		return fmt.Errorf("the input has %w, counting nested ones; pass --schema", cell.ErrTooManyColumns)
	}
	return nil
}

func (all *inference) declare(file string, column arrow.Field) error {
	all.columns.Named([]byte(column.Name))
	if column.Type.ID() == arrow.NULL {
		return nil
	}
	f, err := types.FromArrow(column)
	if err != nil {
		return err
	}
	f.Type.NotNull = false
	switch earlier, ok := all.declared[f.Name]; {
	case !ok || holds(f.Type, earlier.t):
		all.declared[f.Name] = declaration{file, f.Type}
	case !holds(earlier.t, f.Type):
		return fmt.Errorf("column %s is %s, but %s in %s; pass --schema", cell.Quote(f.Name), f.Type, earlier.t, earlier.file)
	}
	return nil
}

// holds reports whether every value of narrow is a value of wide.
func holds(wide, narrow types.Type) bool {
	integers := []types.Kind{types.TinyInt, types.SmallInt, types.Int, types.BigInt}
	w, n := slices.Index(integers, wide.Kind), slices.Index(integers, narrow.Kind)
	switch {
	case w >= 0 && n >= 0:
		return w >= n
	case wide.Kind == types.Double && wide.Kind != narrow.Kind:
		return narrow.Kind == types.Float || n >= 0 && narrow.Kind != types.BigInt
	case wide.Kind == narrow.Kind && wide.Scalar():
		return wide.Length >= narrow.Length && wide.Scale >= narrow.Scale && wide.Precision-wide.Scale >= narrow.Precision-narrow.Scale
	}
	return wide.Equal(narrow)
}

func (all *inference) result(warn func(string)) (Inferred, error) {
	inferred := Inferred{Bytes: all.bytes}
	for i, name := range all.columns.Names {
		if strings.EqualFold(name, conform.RowKindColumn) {
			continue
		}
		guess := all.columns.Guesses[i]
		declared, ok := all.declared[name]
		if !ok {
			var err error
			if declared.t, err = guess.Type(name); err != nil {
				return Inferred{}, err
			}
			if remark := guess.Remark(name); remark != "" && warn != nil {
				warn(remark)
			}
		}
		inferred.Fields = append(inferred.Fields, types.Field{Name: name, Type: declared.t})
		inferred.Bytes += guess.Bytes()
	}
	if len(inferred.Fields) == 0 {
		return Inferred{}, errors.New("the input has no columns to infer a schema from; pass --schema")
	}
	inferred.Fields, _ = types.Number(inferred.Fields, 0)
	return inferred, nil
}

func checkDistinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] && name != "" {
			return fmt.Errorf("column %s is given twice", cell.Quote(name))
		}
		seen[name] = true
	}
	return nil
}
