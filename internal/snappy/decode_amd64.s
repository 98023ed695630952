#include "go_asm.h"
#include "textflag.h"

#define MOVE32(at, from, to) \
	MOVOU at(from), X0;      \
	MOVOU (at+16)(from), X1; \
	MOVOU X0, at(to);        \
	MOVOU X1, (at+16)(to)

// SI the tag's place   AX the tag   R12 the end of src   R15 the table
// DI out               R13, R14 the start and end of dst
// DX offset            R8 length    R9 where the bytes come from
//
// A short element may run past an end, into the slack; the last test finds that.
TEXT ·decodeElements(SB), NOSPLIT, $0-57
	MOVQ    dst_base+0(FP), DI
	MOVQ    dst_len+8(FP), R14
	MOVQ    src_base+24(FP), SI
	MOVQ    src_len+32(FP), R12
	MOVQ    table+48(FP), R15
	MOVQ    DI, R13
	ADDQ    DI, R14
	ADDQ    SI, R12

next:
	CMPQ    SI, R12
	JAE     end
	MOVBLZX (SI), AX
	PCALIGN $64

short:
	CMPQ    DI, R14
	JAE     corrupt
	LEAL    (AX)(AX*1), R10
	MOVL    1(SI), DX
	ANDL    element_mask(R15)(R10*8), DX
	ADDL    element_high(R15)(R10*8), DX
	MOVL    element_length(R15)(R10*8), R8
	CMPL    DX, element_leastOffset(R15)(R10*8)
	JB      other
	MOVQ    DI, R9
	SUBQ    DX, R9
	CMPQ    R9, R13
	JLT     corrupt

	// Load the next tag for both kinds before choosing, which shortens the chain.
	MOVL    AX, CX
	SHRL    $2, CX
	INCQ    SI
	ANDL    $3, AX
	CMOVQEQ SI, R9
	MOVBLZX 1(SI)(CX*1), R10
	LEAQ    1(SI)(CX*1), R11
	LEAQ    (SI)(AX*1), BX
	MOVBLZX (SI)(AX*1), AX
	CMOVLEQ R10, AX
	CMOVQEQ R11, BX
	MOVQ    BX, SI
	MOVOU   (R9), X0
	MOVOU   X0, (DI)
	ADDQ    R8, DI
	CMPQ    SI, R12
	JB      short

end:
	CMPQ    SI, R12
	JNE     corrupt
	CMPQ    DI, R14
	SETEQ   ret+56(FP)
	RET

corrupt:
	MOVB    $0, ret+56(FP)
	RET

other:
	ANDL    $3, AX
	JEQ     literal
	CMPL    AX, $3
	JNE     copy
	MOVL    1(SI), DX
	INCL    AX

copy:
	LEAQ    1(SI)(AX*1), SI
	TESTL   DX, DX
	JEQ     corrupt
	MOVQ    DI, R9
	SUBQ    DX, R9
	CMPQ    R9, R13
	JLT     corrupt
	ADDQ    DI, R8
	CMPQ    DX, $32
	JB      repeat
	MOVE32(0, R9, DI)
	MOVE32(32, R9, DI)
	MOVQ    R8, DI
	JMP     next

	// The copy overlaps itself, and each move doubles the pattern.
repeat:
	MOVE32(0, R9, DI)
	ADDQ    DX, DI
	ADDQ    DX, DX
	CMPQ    DI, R8
	JAE     moved
	CMPQ    DX, $32
	JB      repeat
	JMP     blocks

literal:
	INCQ    SI
	CMPL    R8, $60
	JBE     sized
	LEAL    -60(R8), BX // so many bytes hold the length
	LEAL    (BX*8), CX
	MOVL    $1, R8
	SHLQ    CX, R8
	DECQ    R8
	ANDL    (SI), R8
	INCQ    R8
	ADDQ    BX, SI

sized:
	MOVQ    SI, R9
	ADDQ    R8, SI
	ADDQ    DI, R8
	CMPQ    SI, R12
	JA      corrupt
	CMPQ    R8, R14
	JA      corrupt

blocks:
	MOVE32(0, R9, DI)
	ADDQ    $32, R9
	ADDQ    $32, DI
	CMPQ    DI, R8
	JB      blocks

moved:
	MOVQ    R8, DI
	JMP     next
