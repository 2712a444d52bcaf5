package manifest

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// step says how to read one value of a file's schema as the same value of ours. A tree of steps is
// a plan: names are resolved and types checked once, and decoding follows it blindly.
type step struct {
	field       int  // position in our record, or unknownField
	valueBranch byte // of a union with null, encoded; or avro.NoUnion
	required    bool
	fields      []step     // of a record, in the file's order
	item        *step      // of an array
	stored      *avro.Type // inside the union with null
	name        string
}

const unknownField = -1

func compile(name string, stored, ours *avro.Type) (s step, err error) {
	ours, ourBranch := ours.WithoutNull()
	s = step{name: name, required: ourBranch == avro.NoUnion}
	s.stored, s.valueBranch = stored.WithoutNull()
	switch {
	case s.stored.Kind != ours.Kind:
		err = fmt.Errorf("%s has the wrong type", name)
	case ours.Kind == avro.Array:
		s.item = new(step)
		*s.item, err = compile("an item of "+name, s.stored.Parts[0], ours.Parts[0])
	case ours.Kind == avro.Record:
		s.fields, err = compileFields(s.stored, ours)
	}
	return s, err
}

func compileFields(stored, ours *avro.Type) ([]step, error) {
	steps := make([]step, len(stored.Parts))
	found := make([]bool, len(ours.Parts))
	for i, name := range stored.Names {
		field := slices.Index(ours.Names, name)
		if field < 0 {
			steps[i] = step{field: unknownField, valueBranch: avro.NoUnion, stored: stored.Parts[i]}
			continue
		}
		if found[field] {
			return nil, fmt.Errorf("%s occurs twice", name)
		}
		s, err := compile(name, stored.Parts[i], ours.Parts[field])
		if err != nil {
			return nil, err
		}
		s.field, found[field] = field, true
		steps[i] = s
	}
	for field, t := range ours.Parts {
		// The first versions of Paimon had no _EXTRA_FILES, the only array that cannot be null.
		if !found[field] && t.Kind != avro.Union && t.Kind != avro.Array {
			return nil, fmt.Errorf("%s is missing", ours.Names[field])
		}
	}
	return steps, nil
}

// layout is one of the three kinds of file.
type layout struct {
	name    string
	version int32
	schema  string

	mutex sync.Mutex
	plans map[string]*step // by the text of a file's schema
}

// Real schemas are few and small. The limits keep strange files from filling the cache.
const (
	maxPlans      = 32
	maxSchemaSize = 1 << 20
)

func (l *layout) plan(schema []byte) (*step, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if p := l.plans[string(schema)]; p != nil {
		return p, nil
	}
	p, err := l.compile(schema)
	if err != nil {
		return nil, errs.New(errs.Corrupt, "the Avro schema is not that of %s: %w", l.name, err)
	}
	if l.plans == nil || len(l.plans) == maxPlans {
		l.plans = map[string]*step{}
	}
	l.plans[string(schema)] = &p
	return &p, nil
}

func (l *layout) compile(schema []byte) (step, error) {
	if len(schema) > maxSchemaSize {
		return step{}, fmt.Errorf("it has %d bytes", len(schema))
	}
	stored, err := avro.ParseSchema(schema)
	if err != nil {
		return step{}, err
	}
	ours, err := avro.ParseSchema([]byte(l.schema))
	if err != nil {
		return step{}, err
	}
	return compile("the record", stored, ours)
}

func (r *reader) version(l *layout) {
	if v := r.Int(); v != l.version {
		r.Fail(errs.New(errs.Unsupported, "version %d of %s is not supported, only version %d", v, l.name, l.version))
	}
}

func (r *reader) kind() Kind {
	v := r.Long()
	if v != int64(Add) && v != int64(Delete) {
		r.Damaged("an entry has the unknown kind %d", v)
	}
	return Kind(v)
}
