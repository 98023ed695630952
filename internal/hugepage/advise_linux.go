package hugepage

import "syscall"

func advise(from, to uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, from, to-from, syscall.MADV_HUGEPAGE) // a refusal costs only speed
}
