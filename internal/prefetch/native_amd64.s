#include "textflag.h"

TEXT ·Span(SB), NOSPLIT, $0-16
	MOVQ       start+0(FP), AX
	MOVQ       size+8(FP), BX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(BX*1)
	SHRQ       $1, BX
	PREFETCHT0 (AX)(BX*1)
	RET

TEXT ·Line(SB), NOSPLIT, $0-8
	MOVQ       at+0(FP), AX
	PREFETCHT0 (AX)
	RET

TEXT ·Each(SB), NOSPLIT, $0-40
	MOVQ list+0(FP), AX
	MOVQ size+8(FP), BX
	MOVQ places_base+16(FP), SI
	MOVQ places_len+24(FP), CX
	JMP  test

next:
	MOVLQSX    (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI

test:
	DECQ CX
	JGE  next
	RET
