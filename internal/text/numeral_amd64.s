#include "go_asm.h"
#include "textflag.h"
#include "splat_amd64.h"

// The 32 bytes from offset n on have all ones in their last n.
DATA lastBytes<>+32(SB)/8, $-1
DATA lastBytes<>+40(SB)/8, $-1
DATA lastBytes<>+48(SB)/8, $-1
DATA lastBytes<>+56(SB)/8, $-1
GLOBL lastBytes<>(SB), RODATA|NOPTR, $64

// R10 a cell's end   R11 its digits   R12 its decimals   R13 1 if it has a minus, later if a mark
// R15 its exponent
//
// func readNumerals(cells *cursor, mark byte, rows []int32, out *numeral)
TEXT ·readNumerals(SB), NOSPLIT, $0-48
	MOVQ         cells+0(FP), AX
	MOVQ         cursor_data(AX), SI
	MOVQ         cursor_bounds(AX), DX
	MOVQ         cursor_step(AX), R8
	MOVQ         cursor_gap(AX), R9
	MOVQ         rows_base+16(FP), BX
	MOVQ         rows_len+24(FP), CX
	MOVQ         out+40(FP), DI
	LEAQ         lastBytes<>(SB), R14
	MOVBLZX      mark+8(FP), AX
	VMOVD        AX, X14
	VPBROADCASTB X14, Y14
	SPLAT($0x3030303030303030, X13, Y13)
	SPLAT($0x0909090909090909, X12, Y12)
	SPLAT($0x010a010a010a010a, X11, Y11)
	SPLAT($0x0001006400010064, X10, Y10)
	SPLAT($0x0001271000012710, X9, Y9)
	SPLAT($100000000, X8, Y8)

cell:
	MOVLQSX (BX), AX
	IMULQ   R8, AX
	MOVLQSX 4(DX)(AX*1), R10
	MOVLQSX (DX)(AX*1), AX
	ADDQ    R9, AX
	XORL    R13, R13
	CMPB    (SI)(AX*1), $'-'
	SETEQ   R13
	MOVB    R13, numeral_minus(DI)
	LEAQ    -1(R10), R11
	SUBQ    AX, R11
	SUBQ    R13, R11
	XORL    R15, R15
	CMPQ    R10, $36
	JLE     left
	MOVL    -4(SI)(R10*1), AX
	ORL     $0x20, AX
	CMPB    AX, $'e'
	JEQ     exponent

mantissa:
	CMPQ R11, $32
	JAE  left
	INCL R11

	// The cell is read from its end. What stands before the mark moves up by one.
	VMOVDQU   -32(SI)(R10*1), Y0
	VMOVDQU   -33(SI)(R10*1), Y1
	VPCMPEQB  Y14, Y0, Y2
	VPMOVMSKB Y2, R12
	LZCNTL    R12, R12
	VMOVDQU   (R14)(R12*1), Y2
	VPBLENDVB Y2, Y0, Y1, Y0
	XORL      R13, R13
	CMPL      R12, R11
	CMOVLCC   R13, R12
	SETCS     R13
	SUBL      R13, R11
	VPXOR     Y13, Y0, Y0
	VPAND     (R14)(R11*1), Y0, Y0
	VPSUBUSB  Y12, Y0, Y1
	VPTEST    Y1, Y1
	JNE       left

	VPMADDUBSW Y11, Y0, Y0
	VPMADDWD   Y10, Y0, Y0
	VPACKUSDW  Y0, Y0, Y0
	VPMADDWD   Y9, Y0, Y0
	VPMULUDQ   Y8, Y0, Y1
	VPSRLQ     $32, Y0, Y0
	VPADDQ     Y1, Y0, Y0
	VPERMQ     $0x08, Y0, Y0
	VMOVDQU    X0, numeral_high(DI)
	MOVB       R11, numeral_digits(DI)
	SUBB       R15, R12
	MOVB       R12, numeral_decimals(DI)
	ORL        R15, R13
	SETNE      numeral_marked(DI)

next:
	ADDQ $4, BX
	ADDQ $numeral__size, DI
	DECQ CX
	JGT  cell
	VZEROUPPER
	RET

left:
	MOVB $0, numeral_digits(DI)
	JMP  next

	// AX has the last four characters. If they are such as e+07, they are cut off.
exponent:
	CMPQ    R11, $4
	JLT     mantissa
	XORL    $0x30302b65, AX
	SHRL    $8, AX
	MOVBLZX AX, R12
	SHRL    $8, AX
	MOVBLZX AX, R15
	SHRL    $8, AX
	CMPL    R15, $9
	JA      left
	CMPL    AX, $9
	JA      left
	IMULL   $10, R15
	ADDL    AX, R15
	ORL     $0x100, R15 // so that e+00 marks the cell too
	SUBQ    $4, R10
	SUBQ    $4, R11
	TESTL   R12, R12
	JEQ     mantissa
	NEGL    R15
	CMPL    R12, $('+'^'-')
	JEQ     mantissa
	JMP     left

// func spellFigures(figures []figure)
TEXT ·spellFigures(SB), NOSPLIT, $0-24
	MOVQ  figures_base+0(FP), DI
	MOVQ  figures_len+8(FP), CX
	VPXOR Y7, Y7, Y7
	SPLAT($0x3030303030303030, X14, Y14)
	SPLAT($109951163, X13, Y13)
	SPLAT($0xffffffff00002710, X12, Y12)
	SPLAT($0x147b147b147b147b, X11, Y11)
	SPLAT($0x0064006400640064, X10, Y10)
	SPLAT($0x199a199a199a199a, X9, Y9)
	SPLAT($0x000a000a000a000a, X8, Y8)

	// Each step halves the parts: by 10000, by 100 and by 10.
figure:
	VMOVDQU  figure_parts(DI), Y0
	VPMULUDQ Y13, Y0, Y1
	VPSRLQ   $40, Y1, Y1
	VPMULUDQ Y12, Y1, Y2
	VPSUBD   Y2, Y0, Y0
	VPSLLQ   $32, Y0, Y0
	VPOR     Y1, Y0, Y0
	VPMULHUW Y11, Y0, Y1
	VPSRLW   $3, Y1, Y1
	VPMULLW  Y10, Y1, Y2
	VPSUBW   Y2, Y0, Y0
	VPSLLD   $16, Y0, Y0
	VPOR     Y1, Y0, Y0
	VPMULHUW Y9, Y0, Y1
	VPMULLW  Y8, Y1, Y2
	VPSUBW   Y2, Y0, Y0
	VPSLLW   $8, Y0, Y0
	VPOR     Y1, Y0, Y0

	VPCMPGTB  Y7, Y0, Y1
	VPOR      Y14, Y0, Y0
	VMOVDQU   Y0, figure_parts(DI)
	VPMOVMSKB Y1, AX
	TZCNTL    AX, BX
	LZCNTL    AX, AX
	MOVB      BX, figure_leading(DI)
	MOVB      AX, figure_trailing(DI)
	ADDQ      $figure__size, DI
	DECQ      CX
	JGT       figure
	VZEROUPPER
	RET
