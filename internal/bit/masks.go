package bit

// Valid returns 0 for a row that a column's bitmap makes NULL, and otherwise 1.
func Valid(bitmap []byte, row int) uint64 {
	if uint(row)>>3 >= uint(len(bitmap)) {
		return 1
	}
	return uint64(bitmap[uint(row)>>3]) >> (row & 7) & 1
}

// FirstBytes masks the first n bytes of two little-endian words.
var FirstBytes = func() (masks [17][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{^uint64(0) >> (64 - 8*min(n, 8)), ^uint64(0) >> (64 - 8*max(n-8, 0))}
	}
	return masks
}()
