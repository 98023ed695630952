#include "textflag.h"

// func addToVectors(out, x []int64, added int64) (seen int64)
TEXT ·addToVectors(SB), NOSPLIT, $0-64
	MOVQ         out_base+0(FP), DI
	MOVQ         x_base+24(FP), SI
	MOVQ         x_len+32(FP), CX
	VPBROADCASTQ added+48(FP), Y4
	VPXOR        Y5, Y5, Y5

block:
	VPADDQ  (SI), Y4, Y0
	VPADDQ  32(SI), Y4, Y1
	VPADDQ  64(SI), Y4, Y2
	VPADDQ  96(SI), Y4, Y3
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VMOVDQU Y2, 64(DI)
	VMOVDQU Y3, 96(DI)
	VPOR    Y0, Y1, Y1
	VPOR    Y2, Y3, Y3
	VPOR    Y1, Y3, Y3
	VPOR    Y3, Y5, Y5
	ADDQ    $128, SI
	ADDQ    $128, DI
	SUBQ    $16, CX
	JNZ     block

	VEXTRACTI128 $1, Y5, X0
	VPOR         X0, X5, X5
	VPSRLDQ      $8, X5, X0
	VPOR         X0, X5, X5
	VMOVQ        X5, seen+56(FP)
	VZEROUPPER
	RET
