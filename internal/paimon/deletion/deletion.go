// Package deletion reads and writes deletion vectors: the positions of a data file's deleted rows.
//
// An index file is a version byte and then blocks, each a size, a magic number with a Roaring
// bitmap, and a CRC-32. The 64-bit form is Iceberg's too.
package deletion

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/errs"
)

// IndexType is the type of these files in an index manifest.
const IndexType = "DELETION_VECTORS"

// Header starts an index file.
const Header = "\x01"

const (
	magic32 = "\x5e\x43\xf2\xd0"
	magic64 = "\xd1\xd3\x39\x64"
	// Framing is the size and the checksum around a block's payload. The length that an index
	// manifest records includes it in the 64-bit form only.
	Framing = 8
)

// Append adds a block to an index file, and returns the length to record for it.
func Append(file []byte, positions *roaring.Bitmap, wide bool) (longer []byte, length int32, err error) {
	payload := []byte(magic32)
	if wide { // one bitmap, for the positions whose high half is 0
		payload = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64([]byte(magic64), 1), 0)
		length = Framing
	}
	positions = positions.Clone()
	positions.RunOptimize()
	bitmap, err := positions.ToBytes()
	payload = append(payload, bitmap...)
	file = append(binary.BigEndian.AppendUint32(file, uint32(len(payload))), payload...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(payload)), length + int32(len(payload)), err
}

// Decode reads the block at the start of data, which was recorded with the given length.
func Decode(data []byte, length int32) (*roaring.Bitmap, error) {
	if len(data) < Framing+len(magic32) {
		return nil, errs.New(errs.Corrupt, "the deletion vector is cut short")
	}
	size, wide := int64(binary.BigEndian.Uint32(data)), string(data[4:8]) == magic64
	if wide {
		length -= Framing
	}
	if size != int64(length) || size < int64(len(magic32)) || size+Framing > int64(len(data)) {
		return nil, errs.New(errs.Corrupt, "the deletion vector has %d bytes, and the index manifest says %d", size, length)
	}
	payload := data[4 : 4+size]
	if crc32.ChecksumIEEE(payload) != binary.BigEndian.Uint32(data[4+size:]) {
		return nil, errs.New(errs.Corrupt, "the deletion vector fails its checksum")
	}
	switch body := bytes.NewReader(payload[4:]); {
	case wide:
		return decodeWide(body)
	case string(payload[:4]) == magic32:
		return decodeBitmap(body)
	}
	return nil, errs.New(errs.Unsupported, "deletion vectors with the magic number %x are not supported", payload[:4])
}

func decodeBitmap(r *bytes.Reader) (*roaring.Bitmap, error) {
	positions := roaring.New()
	_, err := positions.ReadFrom(r)
	if err == nil {
		err = positions.Validate() // out of order, a lookup and a walk would delete different rows
	}
	if err != nil {
		return nil, errs.New(errs.Corrupt, "the deletion vector is no Roaring bitmap: %v", err)
	}
	return positions, nil
}

func decodeWide(r *bytes.Reader) (*roaring.Bitmap, error) {
	var count uint64
	err := binary.Read(r, binary.LittleEndian, &count)
	low := roaring.New()
	for ; count > 0 && err == nil; count-- {
		var high uint32
		if err = binary.Read(r, binary.LittleEndian, &high); err != nil {
			break
		}
		positions, err := decodeBitmap(r)
		if err != nil {
			return nil, err
		}
		if high != 0 && !positions.IsEmpty() {
			return nil, errs.New(errs.Unsupported, "deletion vectors for files of more than 2^32 rows are not supported")
		}
		low.Or(positions)
	}
	if err != nil {
		return nil, errs.New(errs.Corrupt, "the deletion vector is cut short")
	}
	return low, nil
}
