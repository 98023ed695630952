#include "go_asm.h"
#include "textflag.h"

// MASK sets a bit of out for each of the 64 bytes in Y0 and Y1 that equals those in pattern.
#define MASK(pattern, out) \
	VPCMPEQB  Y0, pattern, Y2; \
	VPCMPEQB  Y1, pattern, Y3; \
	VPMOVMSKB Y2, out;         \
	VPMOVMSKB Y3, AX;          \
	SHLQ      $32, AX;         \
	ORQ       AX, out

// BOUND stores the position of the lowest bit of R8, and clears that bit.
#define BOUND(offset) \
	TZCNTQ R8, AX;  \
	BLSRQ  R8, R8;  \
	ADDL   CX, AX;  \
	MOVL   AX, offset(DI)

#define SPLAT(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// func scanBlocks(k *kernelState, data *byte, from, to int, bounds, doubled *int32) (at, count int)
TEXT ·scanBlocks(SB), NOSPLIT, $0-64
	MOVQ k+0(FP), BX
	MOVQ data+8(FP), SI
	MOVQ from+16(FP), CX
	MOVQ bounds+32(FP), DI
	MOVQ kernelState_inQuote(BX), R14
	MOVQ kernelState_atStart(BX), R13
	XORL R15, R15                               // line ends in blocks without quotes

	VPBROADCASTB kernelState_delimiter(BX), Y8
	VPBROADCASTB kernelState_quote(BX), Y9
	SPLAT($10, X10, Y10)
	SPLAT($13, X11, Y11)
	VPCMPEQB     X12, X12, X12
	VPXOR        Y13, Y13, Y13                  // the OR of all bytes

block:
	LEAQ    64(CX), AX
	CMPQ    AX, to+24(FP)
	JGT     done
	VMOVDQU (SI)(CX*1), Y0
	VMOVDQU 32(SI)(CX*1), Y1
	VPOR    Y0, Y13, Y13
	VPOR    Y1, Y13, Y13
	MASK(Y8, R8)                                // delimiters
	MASK(Y10, R9)                               // LF
	MASK(Y9, R10)                               // quotes
	CMPQ    kernelState_returns(BX), $0
	JNE     returns

	// Until the first CR it is enough to see that there is none.
	VPCMPEQB  Y0, Y11, Y2
	VPCMPEQB  Y1, Y11, Y3
	VPOR      Y2, Y3, Y2
	VPMOVMSKB Y2, R11
	TESTL     R11, R11
	JEQ       quotes

returns:
	// A CR ends a line unless an LF follows it.
	MASK(Y11, R11)
	ORQ   R11, kernelState_returns(BX)
	XORL  AX, AX
	CMPB  64(SI)(CX*1), $10
	SETEQ AX
	SHLQ  $63, AX
	MOVQ  R9, DX
	SHRQ  $1, DX
	ORQ   AX, DX
	ANDNQ R11, DX, DX
	ORQ   DX, R9

quotes:
	ORQ     R9, R8                              // separators, in quotes or not
	ANDQ    kernelState_quoteMask(BX), R10
	MOVQ    R10, AX
	ORQ     R14, AX
	JNE     quoted
	POPCNTQ R9, R9
	ADDQ    R9, R15

flatten:
	MOVQ    R8, R13
	SHRQ    $63, R13
	POPCNTQ R8, DX
	LEAQ    (DI)(DX*4), DX
	BOUND(0)
	BOUND(4)
	BOUND(8)
	BOUND(12)

more:
	BOUND(16)
	BOUND(20)
	BOUND(24)
	BOUND(28)
	ADDQ  $16, DI
	TESTQ R8, R8
	JNE   more
	MOVQ  DX, DI
	ADDQ  $64, CX
	JMP   block

quoted:
	// The running parity of the quotes marks the bytes inside them.
	VMOVQ      R10, X2
	VPCLMULQDQ $0, X12, X2, X2
	VMOVQ      X2, R12
	XORQ       R14, R12

	// A closing quote must come before a separator, a CR or, within the block, a quote.
	ORQ     R8, R11
	ORQ     R10, R11
	SHRQ    $1, R11
	ANDNQ   R10, R12, DX
	ANDNQ   DX, R11, DX
	JEQ     opening
	SHLQ    $1, DX
	JNE     done
	MOVBLZX 64(SI)(CX*1), AX
	CMPB    AX, kernelState_delimiter(BX)
	JEQ     opening
	CMPB    AX, $10
	JEQ     opening
	CMPB    AX, $13
	JNE     done

opening:
	// An opening quote must come after a separator, or be the second of two.
	ANDNQ R8, R12, R8
	ANDNQ R10, R12, R11
	ANDQ  R12, R10
	LEAQ  (R13)(R8*2), DX
	ANDNQ R10, DX, DX
	JEQ   count
	ADDQ  R11, R11
	ANDNQ DX, R11, R11
	JNE   done
	XORQ  DX, R10
	MOVQ  doubled+40(FP), R13

doubled:
	// The quote's cell starts after the last separator below it, or else after the last bound.
	MOVL    -4(DI), R11
	BLSMSKQ DX, AX
	ANDQ    R8, AX
	BSRQ    AX, AX
	LEAL    (CX)(AX*1), AX
	CMOVLNE AX, R11
	INCL    R11
	MOVQ    kernelState_doubled(BX), AX
	MOVL    R11, (R13)(AX*4)
	INCQ    kernelState_doubled(BX)

	// The next one that counts is past the cell's end.
	BLSMSKQ DX, AX
	ANDNQ   R8, AX, AX
	BLSMSKQ AX, AX
	ANDNQ   DX, AX, DX
	JNE     doubled

count:
	POPCNTQ R10, R10
	ADDQ    R10, kernelState_quoted(BX)
	POPCNTQ R9, AX
	ADDQ    AX, kernelState_lines(BX)
	ANDQ    R8, R9
	POPCNTQ R9, R9
	ADDQ    R9, kernelState_records(BX)
	MOVQ    R12, R14
	SARQ    $63, R14
	JMP     flatten

done:
	MOVQ      R14, kernelState_inQuote(BX)
	ADDQ      R15, kernelState_records(BX)
	ADDQ      R15, kernelState_lines(BX)
	VPMOVMSKB Y13, AX
	ORQ       AX, kernelState_high(BX)
	MOVQ      CX, at+48(FP)
	SUBQ      bounds+32(FP), DI
	SHRQ      $2, DI
	MOVQ      DI, count+56(FP)
	VZEROUPPER
	RET

// func findBlocks(set *specials, data []byte) int
TEXT ·findBlocks(SB), NOSPLIT, $0-40
	MOVQ         set+0(FP), BX
	MOVQ         data_base+8(FP), SI
	MOVQ         data_len+16(FP), DX
	VPBROADCASTB 0(BX), Y8
	VPBROADCASTB 1(BX), Y9
	VPBROADCASTB 2(BX), Y10
	VPBROADCASTB 3(BX), Y11
	VPBROADCASTB 4(BX), Y12
	XORL         CX, CX
	SUBQ         $32, DX
	JLT          done

block:
	VMOVDQU   (SI)(CX*1), Y0
	VPCMPEQB  Y0, Y8, Y1
	VPCMPEQB  Y0, Y9, Y2
	VPCMPEQB  Y0, Y10, Y3
	VPCMPEQB  Y0, Y11, Y4
	VPCMPEQB  Y0, Y12, Y5
	VPOR      Y1, Y2, Y1
	VPOR      Y3, Y4, Y3
	VPOR      Y1, Y5, Y1
	VPOR      Y1, Y3, Y1
	VPMOVMSKB Y1, AX
	TESTL     AX, AX
	JNE       found
	ADDQ      $32, CX
	CMPQ      CX, DX
	JLE       block
	JMP       done

found:
	TZCNTL AX, AX
	ADDQ   AX, CX

done:
	MOVQ CX, ret+32(FP)
	VZEROUPPER
	RET
