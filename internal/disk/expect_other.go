//go:build !linux

package disk

// Expect does nothing on this system.
func (*File) Expect(int64, int64) {}
