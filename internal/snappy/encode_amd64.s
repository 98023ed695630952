#include "go_asm.h"
#include "textflag.h"

// DI the lane   R8 its place   BX offset   AX length
TEXT ·findMatches(SB), NOSPLIT, $0-40
	MOVQ lanes_base+0(FP), R12
	MOVQ lanes_len+8(FP), R13
	MOVQ src+24(FP), SI
	MOVQ steps+32(FP), R11
	MOVQ $const_hashFactor, R15
	MOVL $1, R14
	LEAQ (R12)(R13*8), R12
	NEGQ R13

step:
	MOVQ R13, R10
	MOVQ (R12)(R10*8), CX
	PCALIGN $32

lane:
	MOVQ      CX, DI
	MOVQ      8(R12)(R10*8), CX
	MOVQ      lane_slot(DI), AX
	MOVQ      lane_place(DI), R8
	MOVQ      lane_found(DI), R9
	LEAQ      (SI)(R8*1), DX
	VMOVDQU   (DX), Y0
	MOVL      R8, BX
	SUBW      lane_table(DI)(AX*2), BX
	MOVW      R8, lane_table(DI)(AX*2)
	CMOVWEQ   R14, BX
	MOVWLZX   BX, BX
	SUBQ      BX, DX
	VPCMPEQB  (DX), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	TZCNTL    AX, AX

	// A match is always written, but kept and passed only if it is long enough.
	MOVL      R8, (lane_matches+match_at)(DI)(R9*8)
	MOVW      BX, (lane_matches+match_offset)(DI)(R9*8)
	MOVW      AX, (lane_matches+match_length)(DI)(R9*8)
	CMPL      AX, $4
	CMOVLCS   R14, AX
	SBBQ      $-1, R9
	ADDQ      AX, R8
	MOVQ      (SI)(R8*1), AX
	IMULQ     R15, AX
	SHRQ      $(64-const_tableBits), AX
	MOVQ      AX, lane_slot(DI)
	MOVQ      R8, lane_place(DI)
	MOVQ      R9, lane_found(DI)
	INCQ      R10
	JNE       lane
	DECQ      R11
	JNE       step
	VZEROUPPER
	RET

// AX literal bytes   BX offset   CX length   DX the end of the last match
TEXT ·emitShort(SB), NOSPLIT, $0-64
	MOVQ out+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ from+16(FP), DX
	MOVQ matches_base+24(FP), R8
	MOVQ matches_len+32(FP), R9
	XORL R10, R10
	JMP  test
	PCALIGN $32

emit:
	MOVL    match_at(R8)(R10*8), AX
	MOVWLZX match_offset(R8)(R10*8), BX
	MOVWLZX match_length(R8)(R10*8), CX
	SUBL    DX, AX
	CMPL    AX, $32
	JA      done
	LEAL    -4(AX*4), R11
	MOVB    R11, (DI)
	VMOVDQU (SI)(DX*1), Y0
	VMOVDQU Y0, 1(DI)
	ADDL    AX, DX
	ADDL    CX, DX
	CMPL    AX, $1
	SBBQ    $-1, AX // with its tag, if there is a literal
	ADDQ    AX, DI

	// Of the forms with 3 and with 2 bytes, the shorter if it fits.
	MOVL    BX, R11
	SHLL    $8, R11
	LEAL    -2(R11)(CX*4), R11
	MOVBLZX BX, R12
	SHLL    $8, R12
	LEAL    -15(R12)(CX*4), R12
	SHRL    $8, BX
	LEAL    -4(CX), AX
	ORL     BX, AX
	SHLL    $5, BX
	ADDL    BX, R12
	CMPL    AX, $8
	CMOVLCS R12, R11
	MOVL    R11, (DI)
	SBBQ    $-3, DI
	INCQ    R10

test:
	CMPQ R10, R9
	JB   emit

done:
	SUBQ out+0(FP), DI
	MOVQ R10, emitted+48(FP)
	MOVQ DI, size+56(FP)
	VZEROUPPER
	RET
