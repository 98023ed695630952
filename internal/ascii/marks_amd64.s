#include "textflag.h"

#define BROADCAST(word, x, y) \
	MOVQ         $word, AX; \
	VMOVQ        AX, x;     \
	VPBROADCASTQ x, y

// func markVectors(set *Set, text, marks []byte)
TEXT ·markVectors(SB), NOSPLIT, $0-56
	MOVQ           set+0(FP), BX
	MOVQ           text_base+8(FP), SI
	MOVQ           text_len+16(FP), CX
	MOVQ           marks_base+32(FP), DI
	VBROADCASTI128 (BX), Y8
	VBROADCASTI128 16(BX), Y9
	BROADCAST(0x8080808080808080, X10, Y10)
	BROADCAST(0x0f0f0f0f0f0f0f0f, X11, Y11)
	BROADCAST(0x8040201008040201, X12, Y12)

block:
	// A shuffle gives zero for a byte with its top bit set, so each half's rows answer for that half alone.
	VMOVDQU   (SI), Y0
	VPXOR     Y0, Y10, Y1
	VPSHUFB   Y0, Y8, Y2
	VPSHUFB   Y1, Y9, Y1
	VPOR      Y1, Y2, Y1
	VPSRLW    $4, Y0, Y0
	VPAND     Y0, Y11, Y0
	VPSHUFB   Y0, Y12, Y0
	VPAND     Y0, Y1, Y1
	VPCMPEQB  Y0, Y1, Y1
	VPMOVMSKB Y1, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	SUBQ      $32, CX
	JNE       block
	VZEROUPPER
	RET
