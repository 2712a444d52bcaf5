package types

// Number returns a copy of the fields with fresh ids from first on, and the highest id given out.
// The order is Java's: a column comes before its members, but a member comes after its own.
func Number(fields []Field, first int) (numbered []Field, highest int) {
	ids := counter(first - 1)
	numbered = make([]Field, len(fields))
	for i, f := range fields {
		f.ID = ids.next()
		f.Type = *ids.number(&f.Type)
		numbered[i] = f
	}
	return numbered, int(ids)
}

type counter int

func (c *counter) next() int {
	*c++
	return int(*c)
}

func (c *counter) number(t *Type) *Type {
	if t == nil {
		return nil
	}
	out := *t
	out.Key = c.number(t.Key)
	out.Elem = c.number(t.Elem)
	out.Fields = nil
	for _, f := range t.Fields {
		f.Type = *c.number(&f.Type)
		f.ID = c.next()
		out.Fields = append(out.Fields, f)
	}
	return &out
}
