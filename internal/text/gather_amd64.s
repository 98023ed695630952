#include "go_asm.h"
#include "textflag.h"

// AX a cell   R11 its size   DI to   R9 size   DX bounds   BX ends   CX row   R12 signs   R13 longest
//
// func gatherWide(to unsafe.Pointer, size, room int, from cursor, ends []int32, row int) (next, filled, signs, longest int)
TEXT ·gatherWide(SB), NOSPLIT, $0-120
	MOVQ  to+0(FP), DI
	MOVQ  size+8(FP), R9
	MOVQ  from_data+24(FP), SI
	MOVQ  from_step+40(FP), R8
	MOVQ  from_gap+48(FP), R10
	MOVQ  ends_base+56(FP), BX
	MOVQ  row+80(FP), CX
	MOVQ  CX, DX
	IMULQ R8, DX
	ADDQ  from_bounds+32(FP), DX
	XORL  R12, R12
	XORL  R13, R13

cell:
	MOVLQSX (DX), AX
	MOVLQSX 4(DX), R11
	ADDQ    R10, AX
	SUBQ    AX, R11
	LEAQ    (R9)(R11*1), R14
	CMPQ    R14, room+16(FP)
	JGT     done

block:
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU 32(SI)(AX*1), Y1
	VMOVDQU Y0, (DI)(R9*1)
	VMOVDQU Y1, 32(DI)(R9*1)
	ADDQ    $const_wideBlock, AX
	ADDQ    $const_wideBlock, R9
	CMPQ    R9, R14
	JLT     block

	MOVQ    R14, R9
	MOVL    R14, (BX)(CX*4)
	CMPQ    R11, R13
	CMOVQGT R11, R13
	DECQ    R11
	ORQ     R11, R12
	ADDQ    R8, DX
	INCQ    CX
	CMPQ    CX, ends_len+64(FP)
	JLT     cell

done:
	MOVQ CX, next+88(FP)
	MOVQ R9, filled+96(FP)
	MOVQ R12, signs+104(FP)
	MOVQ R13, longest+112(FP)
	VZEROUPPER
	RET
