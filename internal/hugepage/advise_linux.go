package hugepage

import (
	"syscall"
	"unsafe"
)

// advise covers the huge pages at both ends too, which would otherwise come in small ones.
func advise(start unsafe.Pointer, size int) {
	const hugePage = 2 << 20
	from, to := uintptr(start)&^(hugePage-1), (uintptr(start)+uintptr(size)+hugePage-1)&^(hugePage-1)
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, from, to-from, syscall.MADV_HUGEPAGE) // a refusal costs only speed
}
