package conform

import "encoding/binary"

func isASCII(s []byte) bool {
	const highBits = 0x8080808080808080
	le := binary.LittleEndian
	for ; len(s) > 64; s = s[64:] {
		if (le.Uint64(s)|le.Uint64(s[8:])|le.Uint64(s[16:])|le.Uint64(s[24:])|
			le.Uint64(s[32:])|le.Uint64(s[40:])|le.Uint64(s[48:])|le.Uint64(s[56:]))&highBits != 0 {
			return false
		}
	}
	var all byte
	for _, c := range s {
		all |= c
	}
	return all < 0x80
}
