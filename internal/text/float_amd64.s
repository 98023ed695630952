#include "go_asm.h"
#include "textflag.h"

#define NEAREST $8
#define DOWN    $9
#define EQUAL   $0x00
#define LESS    $0x11
#define UNLIKE  $0x04
#define ATLEAST $0x1d

// CARRY takes the multiples of 1e8 out of a whole number, and counts them in out.
#define CARRY(number, out) \
	VADDPD       doubleTable_half(BX), number, out; \
	VMULPD       doubleTable_perPart(BX), out, out; \
	VROUNDPD     DOWN, out, out;                    \
	VFNMADD231PD doubleTable_part(BX), out, number

// INTEGER converts a whole number below 2^52, or gives 0 in a lane that is not taken.
#define INTEGER(number) \
	VADDPD Y14, number, number; \
	VXORPD Y14, number, number; \
	VANDPD Y2, number, number

// STORE writes two figures, whose lanes are two apart.
#define STORE(unpack, at) \
	unpack       Y6, Y9, Y10;                                  \
	unpack       Y3, Y7, Y11;                                  \
	VMOVDQU      X12, at(DI);                                  \
	VMOVDQU      X10, (at+16)(DI);                             \
	VMOVDQU      X11, (at+32)(DI);                             \
	VMOVDQU      X12, (at+2*figure__size)(DI);                 \
	VEXTRACTI128 $1, Y10, (at+2*figure__size+16)(DI);          \
	VEXTRACTI128 $1, Y11, (at+2*figure__size+32)(DI)

// A float times a power of ten is exactly the rounded product plus what a fused
// multiplication finds it to lack. Every later sum that decides a digit is exact too.
//
// func setFourDoubles(figures []figure, values *float64, k *doubleTable)
TEXT ·setFourDoubles(SB), NOSPLIT, $0-40
	MOVQ    figures_base+0(FP), DI
	MOVQ    figures_len+8(FP), CX
	MOVQ    values+24(FP), SI
	MOVQ    k+32(FP), BX
	VMOVDQU doubleTable_top(BX), X12
	VMOVUPD doubleTable_sign(BX), Y13
	VMOVUPD doubleTable_limit(BX), Y14

four:
	// Y2 marks the lanes that are taken. The others go on with 1.
	VMOVUPD   (SI), Y0
	VANDNPD   Y0, Y13, Y1
	VANDPD    doubleTable_exponent(BX), Y1, Y3
	VCMPPD    UNLIKE, Y3, Y1, Y3
	VCMPPD    ATLEAST, doubleTable_one(BX), Y1, Y4
	VORPD     Y4, Y3, Y2
	VCMPPD    ATLEAST, doubleTable_least(BX), Y1, Y3
	VCMPPD    LESS, Y14, Y1, Y4
	VANDPD    Y3, Y2, Y2
	VANDPD    Y4, Y2, Y2
	VXORPD    Y3, Y3, Y3
	VCMPPD    EQUAL, Y3, Y1, Y3
	VORPD     Y2, Y3, Y3
	VANDNPD   doubleTable_general(BX), Y3, Y3
	VMOVUPD   doubleTable_one(BX), Y4
	VBLENDVPD Y2, Y1, Y4, Y1

	// Y5 is the power of ten, and Y3 the figure's last word.
	VPSRLQ     $52, Y1, Y4
	VPMULUDQ   doubleTable_slope(BX), Y4, Y4
	VMOVDQU    doubleTable_offset(BX), Y5
	VPSUBQ     Y4, Y5, Y4
	VPSRLQ     $20, Y4, Y4
	VPCMPEQD   Y6, Y6, Y6
	VGATHERQPD Y6, doubleTable_powers(BX)(Y4*8), Y5
	VPAND      Y2, Y4, Y4
	VPSLLQ     $(8*(figure_decimals-figure_leading)), Y4, Y4
	VPSRLQ     $63, Y0, Y0
	VPSLLQ     $(8*(figure_minus-figure_leading)), Y0, Y0
	VPOR       Y4, Y3, Y3
	VPOR       Y0, Y3, Y3

	// The product is Y6 times 1e8, plus the whole number Y7, plus the fraction Y8.
	VMULPD       Y5, Y1, Y7
	VMOVAPD      Y7, Y8
	VFMSUB231PD  Y5, Y1, Y8
	VMULPD       doubleTable_perPart(BX), Y7, Y6
	VROUNDPD     DOWN, Y6, Y6
	VFNMADD231PD doubleTable_part(BX), Y6, Y7
	VROUNDPD     NEAREST, Y8, Y9
	VADDPD       Y9, Y7, Y7
	VSUBPD       Y9, Y8, Y8

	// The nearest ten serves if it is within half the float's step.
	VADDPD    Y8, Y7, Y9
	VMULPD    doubleTable_tenth(BX), Y9, Y9
	VROUNDPD  NEAREST, Y9, Y9
	VMULPD    doubleTable_ten(BX), Y9, Y9
	VSUBPD    Y9, Y7, Y10
	VADDPD    Y8, Y10, Y10
	VANDNPD   Y10, Y13, Y10
	VANDPD    doubleTable_exponent(BX), Y1, Y1
	VMULPD    doubleTable_halfStep(BX), Y1, Y1
	VMULPD    Y5, Y1, Y1
	VCMPPD    LESS, Y1, Y10, Y10
	VBLENDVPD Y10, Y9, Y7, Y7

	CARRY(Y7, Y9)
	VADDPD Y9, Y6, Y6
	CARRY(Y6, Y9)
	INTEGER(Y9)
	INTEGER(Y6)
	INTEGER(Y7)
	STORE(VPUNPCKLQDQ, 0)
	STORE(VPUNPCKHQDQ, figure__size)

	ADDQ $32, SI
	ADDQ $(4*figure__size), DI
	SUBQ $4, CX
	JGT  four
	VZEROUPPER
	RET
