package manifest

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tarnlake/tarn/internal/errs"
)

// step says how to read one value of a file's schema as the same value of ours. A tree of steps is
// a plan: names are resolved and types checked once, and decoding follows it blindly.
type step struct {
	field       int  // position in our record, or unknownField
	valueBranch byte // of a union with null, encoded; or noUnion
	required    bool
	fields      []step    // of a record, in the file's order
	item        *step     // of an array
	stored      *avroType // inside the union with null
	name        string
}

const (
	unknownField = -1
	noUnion      = 0xff
)

// withoutNull takes a union of null and one other type apart.
func withoutNull(t *avroType) (value *avroType, branch byte) {
	if t.kind == avroUnion && len(t.parts) == 2 {
		switch {
		case t.parts[0].kind == avroNull:
			return t.parts[1], valueBranch
		case t.parts[1].kind == avroNull:
			return t.parts[0], 0
		}
	}
	return t, noUnion
}

func compile(name string, stored, ours *avroType) (s step, err error) {
	ours, ourBranch := withoutNull(ours)
	s = step{name: name, required: ourBranch == noUnion}
	s.stored, s.valueBranch = withoutNull(stored)
	switch {
	case s.stored.kind != ours.kind:
		err = fmt.Errorf("%s has the wrong type", name)
	case ours.kind == avroArray:
		s.item = new(step)
		*s.item, err = compile("an item of "+name, s.stored.parts[0], ours.parts[0])
	case ours.kind == avroRecord:
		s.fields, err = compileFields(s.stored, ours)
	}
	return s, err
}

func compileFields(stored, ours *avroType) ([]step, error) {
	steps := make([]step, len(stored.parts))
	found := make([]bool, len(ours.parts))
	for i, name := range stored.names {
		field := slices.Index(ours.names, name)
		if field < 0 {
			steps[i] = step{field: unknownField, valueBranch: noUnion, stored: stored.parts[i]}
			continue
		}
		if found[field] {
			return nil, fmt.Errorf("%s occurs twice", name)
		}
		s, err := compile(name, stored.parts[i], ours.parts[field])
		if err != nil {
			return nil, err
		}
		s.field, found[field] = field, true
		steps[i] = s
	}
	for field, t := range ours.parts {
		// The first versions of Paimon had no _EXTRA_FILES, the only array that cannot be null.
		if !found[field] && t.kind != avroUnion && t.kind != avroArray {
			return nil, fmt.Errorf("%s is missing", ours.names[field])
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
	stored, err := parseAvroSchema(schema)
	if err != nil {
		return step{}, err
	}
	ours, err := parseAvroSchema([]byte(l.schema))
	if err != nil {
		return step{}, err
	}
	return compile("the record", stored, ours)
}

func (r *reader) version(l *layout) {
	if v := r.int(); v != l.version {
		r.fail(errs.New(errs.Unsupported, "version %d of %s is not supported, only version %d", v, l.name, l.version))
	}
}

func (r *reader) kind() Kind {
	v := r.long()
	if v != int64(Add) && v != int64(Delete) {
		r.damaged("an entry has the unknown kind %d", v)
	}
	return Kind(v)
}
