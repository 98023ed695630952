#include "go_asm.h"
#include "textflag.h"

// func rewriteQuotes(dst *byte, text []byte, quote byte, start *rewrites) (size int, end *rewrites)
TEXT ·rewriteQuotes(SB), NOSPLIT, $0-64
	MOVQ         dst+0(FP), DI
	MOVQ         text_base+8(FP), SI
	MOVQ         text_len+16(FP), CX
	VPBROADCASTB quote+32(FP), X1
	MOVQ         start+40(FP), BX
	MOVL         $8, R8

eight:
	// What lies past the end counts as no quote.
	VMOVQ     (SI), X0
	VPCMPEQB  X0, X1, X2
	VPMOVMSKB X2, AX
	CMPQ      CX, R8
	CMOVQLT   CX, R8
	BZHIL     R8, AX, AX
	IMUL3Q    $rewrite__size, AX, AX
	VPSHUFB   rewrite_order(BX)(AX*1), X0, X0
	VMOVDQU   X0, (DI)
	ADDQ      R8, DI
	ADDQ      rewrite_growth(BX)(AX*1), DI
	MOVQ      rewrite_next(BX)(AX*1), BX
	ADDQ      $8, SI
	SUBQ      $8, CX
	JGT       eight

	SUBQ dst+0(FP), DI
	MOVQ DI, size+48(FP)
	MOVQ BX, end+56(FP)
	RET
