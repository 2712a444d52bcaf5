package footer

import (
	"bytes"
	"errors"
	"testing"
)

func TestSealCoversEveryBit(t *testing.T) {
	// A column may be named as the key is.
	sealed := AppendSealed(nil, File{Schema: []Element{{Name: sealKey}}, CreatedBy: "tarn"})
	if !Intact(sealed) {
		t.Fatal("a fresh footer is not intact")
	}
	for bit := range 8 * len(sealed) {
		damaged := bytes.Clone(sealed)
		if damaged[bit/8] ^= 1 << (bit % 8); Intact(damaged) {
			t.Errorf("bit %d is not covered", bit)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"a list of a billion": {[]byte{0x29, 0xfc, 0x80, 0x94, 0xeb, 0xdc, 0x03, 0}, ErrShort},
		"a gigabyte of text":  {[]byte{0x68, 0x80, 0x94, 0xeb, 0xdc, 0x03, 0}, ErrShort},
		"endless nesting":     {bytes.Repeat([]byte{0x1c}, 1000), errMalformed},
		"no required fields":  {[]byte{0}, errMalformed},
	} {
		if _, err := Decode(c.data, new(File)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
