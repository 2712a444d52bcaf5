package lance

import "google.golang.org/protobuf/encoding/protowire"

// message is an encoded protobuf message. Its methods append a field, as append does.
type message []byte

func (m message) int(field protowire.Number, v int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

func (m message) bytes(field protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

func (m message) text(field protowire.Number, v string) message { return m.bytes(field, []byte(v)) }

func (m message) packed(field protowire.Number, values []int64) message {
	var list []byte
	for _, v := range values {
		list = protowire.AppendVarint(list, uint64(v))
	}
	return m.bytes(field, list)
}

// wrap returns a message of one field.
func wrap(field protowire.Number, v []byte) message { return message{}.bytes(field, v) }

// all returns each value of a length-delimited field.
func (m message) all(field protowire.Number) (values []message, err error) {
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if number == field && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(m)
			value, _ := protowire.ConsumeBytes(m[tag:])
			values = append(values, value)
		}
		m = m[size:]
	}
	return values, nil
}

// last returns the value of a length-delimited field that does not repeat.
func (m message) last(field protowire.Number) (string, error) {
	values, err := m.all(field)
	if len(values) == 0 {
		return "", err
	}
	return string(values[len(values)-1]), nil
}
