#include "textflag.h"

TEXT ·Span(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD size+8(FP), R1
	PRFM (R0), PLDL1KEEP
	ADD  R1>>1, R0, R2
	PRFM (R2), PLDL1KEEP
	ADD  R1, R0, R2
	SUB  $1, R2
	PRFM (R2), PLDL1KEEP
	RET

TEXT ·Line(SB), NOSPLIT, $0-8
	MOVD at+0(FP), R0
	PRFM (R0), PLDL1KEEP
	RET

TEXT ·Each(SB), NOSPLIT, $0-40
	MOVD list+0(FP), R0
	MOVD size+8(FP), R1
	MOVD places_base+16(FP), R2
	MOVD places_len+24(FP), R3
	CBZ  R3, done

next:
	MOVW.P 4(R2), R4
	MUL    R1, R4
	ADD    R0, R4
	PRFM   (R4), PLDL1KEEP
	SUB    $1, R3
	CBNZ   R3, next

done:
	RET
