#include "go_asm.h"
#include "textflag.h"
#include "splat_amd64.h"

// Each cell has a 64-bit lane.
//
// BX the vector   SI data + gap   DX bounds   R8 step   CX cells left   DI out
// R9 read         R10 empty       R11-R14 the starts of four cells      Y15 zero

#define BEGIN \
	MOVQ         v+0(FP), BX;       \
	MOVQ         data+8(FP), SI;    \
	MOVQ         bounds+16(FP), DX; \
	MOVQ         step+24(FP), R8;   \
	ADDQ         gap+32(FP), SI;    \
	MOVQ         n+40(FP), CX;      \
	MOVQ         out+48(FP), DI;    \
	XORL         R9, R9;            \
	XORL         R10, R10;          \
	VPXOR        Y15, Y15, Y15;     \
	SPLAT(gap+32(FP), X14, Y14);    \
	VBROADCASTI128 vector_order(BX), Y13; \
	SPLAT($0x3030303030303030, X12, Y12); \
	SPLAT($0x010a010a010a010a, X11, Y11)

// NOTE shifts the signs of four lanes into the top of a mask.
#define NOTE(y, mask) \
	VMOVMSKPD y, AX;   \
	SHRQ      $4, mask; \
	SHLQ      $60, AX; \
	ORQ       AX, mask

// BOUNDS takes the next four cells, leaves their sizes in Y0, and notes the empty ones.
#define BOUNDS \
	MOVLQSX     (DX), R11;           \
	MOVLQSX     (DX)(R8*1), R12;     \
	VMOVQ       (DX), X0;            \
	VMOVHPS     (DX)(R8*1), X0, X0;  \
	LEAQ        (DX)(R8*2), DX;      \
	MOVLQSX     (DX), R13;           \
	MOVLQSX     (DX)(R8*1), R14;     \
	VMOVQ       (DX), X1;            \
	VMOVHPS     (DX)(R8*1), X1, X1;  \
	LEAQ        (DX)(R8*2), DX;      \
	VINSERTI128 $1, X1, Y0, Y0;      \
	VPSLLQ      $32, Y0, Y1;         \
	VPSUBD      Y1, Y0, Y0;          \
	VPSRLQ      $32, Y0, Y0;         \
	VPSUBQ      Y14, Y0, Y0;         \
	VPCMPEQQ    Y15, Y0, Y1;         \
	NOTE(Y1, R10)

// STORE32 stores the low halves of the lanes of Y2.
#define STORE32 \
	VPSHUFD $0x08, Y2, Y2; \
	VPERMQ  $0x08, Y2, Y2; \
	VMOVDQU X2, (DI)

#define NEXT(loop) \
	MOVQ vector_width(BX), AX; \
	LEAQ (DI)(AX*4), DI;       \
	SUBQ $4, CX;               \
	JGT  loop;                 \
	MOVQ R9, read+56(FP);      \
	MOVQ R10, empty+64(FP);    \
	VZEROUPPER

// LANES declares a constant with the same word in each lane.
#define LANES(name, word) \
	DATA name<>+0(SB)/8, $word;  \
	DATA name<>+8(SB)/8, $word;  \
	DATA name<>+16(SB)/8, $word; \
	DATA name<>+24(SB)/8, $word; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

// TABLE declares 16 bytes, in both halves, for VPSHUFB.
#define TABLE(name, low, high) \
	DATA name<>+0(SB)/8, $low;   \
	DATA name<>+8(SB)/8, $high;  \
	DATA name<>+16(SB)/8, $low;  \
	DATA name<>+24(SB)/8, $high; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

LANES(firstByte, 0xff)
LANES(minusToZero, 0x1d)
LANES(eight, 8)
LANES(hundreds, 0x0001006400010064)
LANES(tenThousand, 10000)

// func readNumbers(v *vector, data, bounds unsafe.Pointer, step, gap, n int, out unsafe.Pointer) (read, empty uint64)
TEXT ·readNumbers(SB), NOSPLIT, $0-72
	BEGIN
	VPBROADCASTQ vector_minus(BX), Y10
	VPBROADCASTQ vector_marks(BX), Y9
	VPBROADCASTQ vector_most(BX), Y8
	VPBROADCASTQ vector_size(BX), Y7
	VPBROADCASTQ vector_above(BX), Y6

four:
	BOUNDS
	VMOVQ       (SI)(R11*1), X2
	VMOVHPS     (SI)(R12*1), X2, X2
	VMOVQ       (SI)(R13*1), X3
	VMOVHPS     (SI)(R14*1), X3, X3
	VINSERTI128 $1, X3, Y2, Y2

	// A minus sign becomes a zero, and all ones in Y5.
	VPAND    firstByte<>(SB), Y2, Y5
	VPCMPEQQ Y10, Y5, Y5
	VPAND    minusToZero<>(SB), Y5, Y3
	VPXOR    Y3, Y2, Y2

	// The digits move to the top. Y1 is negative for a cell that is too long.
	VMOVDQU eight<>(SB), Y1
	VPSUBQ  Y0, Y1, Y1
	VPSLLQ  $3, Y1, Y3
	VPXOR   Y12, Y2, Y2
	VPSLLVQ Y3, Y2, Y2
	VPXOR   Y9, Y2, Y2

	// Y0 gathers whether the cell is well formed.
	VPADDQ   Y5, Y0, Y0
	VPCMPGTQ Y7, Y0, Y0
	VPSUBUSB Y8, Y2, Y3
	VPCMPEQQ Y15, Y3, Y3
	VPAND    Y3, Y0, Y0
	VPANDN   Y0, Y1, Y0

	VPSHUFB    Y13, Y2, Y2
	VPMADDUBSW Y11, Y2, Y2
	VPMADDWD   hundreds<>(SB), Y2, Y2
	VPMULUDQ   tenThousand<>(SB), Y2, Y3
	VPSRLQ     $32, Y2, Y2
	VPADDQ     Y3, Y2, Y2
	VPCMPGTQ   Y2, Y6, Y3
	VPAND      Y3, Y0, Y0
	NOTE(Y0, R9)
	VPXOR      Y5, Y2, Y2
	VPSUBQ     Y5, Y2, Y2

	CMPQ    vector_width(BX), $8
	JGT     wide
	JLT     narrow
	VMOVDQU Y2, (DI)
	JMP     next

narrow:
	STORE32
	JMP next

wide:
	VPERMQ      $0xd8, Y2, Y2
	VPCMPGTQ    Y2, Y15, Y3
	VPUNPCKLQDQ Y3, Y2, Y4
	VPUNPCKHQDQ Y3, Y2, Y2
	VMOVDQU     Y4, (DI)
	VMOVDQU     Y2, 32(DI)

next:
	NEXT(four)
	RET

// PAIRS reads 16 bytes at an offset in each cell and reorders them. It leaves the
// four two-digit numbers in Y2, and clears the lanes of Y0 that are not well formed.
#define PAIRS(offset, order, marks) \
	VMOVDQU     offset(SI)(R11*1), X2;         \
	VMOVDQU     offset(SI)(R12*1), X3;         \
	VINSERTI128 $1, offset(SI)(R13*1), Y2, Y2; \
	VINSERTI128 $1, offset(SI)(R14*1), Y3, Y3; \
	VPSHUFB     order, Y2, Y2;                 \
	VPSHUFB     order, Y3, Y3;                 \
	VPUNPCKHQDQ Y3, Y2, Y1;                    \
	VPUNPCKLQDQ Y3, Y2, Y2;                    \
	VPXOR       marks, Y1, Y1;                 \
	VPXOR       Y12, Y2, Y2;                   \
	VPSUBUSB    nines<>(SB), Y2, Y3;           \
	VPOR        Y3, Y1, Y1;                    \
	VPCMPEQQ    Y15, Y1, Y1;                   \
	VPAND       Y1, Y0, Y0;                    \
	VPMADDUBSW  Y11, Y2, Y2

LANES(nines, 0x0909090909090909)
LANES(yearOnly, 0x00010064)
LANES(year1901, 1901)
LANES(lastYear, 198)
LANES(one, 1)
LANES(three, 3)
LANES(twelve, 12)
LANES(thirteen, 13)
LANES(cycle, 1461)
LANES(thirty, 30)
LANES(dayZero, 25599)
LANES(clockMost, 0x003b003b0017ffff)
LANES(clockWeights, 0x0001003c0e100000)
LANES(million, 1000000)
LANES(dayBy8192, 10546875)

// By month: its length, with 29 February left to Go; and by how much the days from
// 1 March to its first exceed 30 a month. January and February count as 13 and 14.
TABLE(monthLengths, 0x1f1e1f1e1f1c1f00, 0x0000001f1e1f1e1f)
TABLE(monthStarts, 0x0202010100070600, 0x0000000505040403)

// From the fourth byte of a timestamp: a digit twice over, HHMMSS, and the separators.
TABLE(clockOrder, 0x0f0e0c0b09080808, 0x80808080800d0a07)

// func readDates(v *vector, data, bounds unsafe.Pointer, step, gap, n int, out unsafe.Pointer) (read, empty uint64)
TEXT ·readDates(SB), NOSPLIT, $0-72
	BEGIN
	VPBROADCASTQ vector_size(BX), Y10
	VPBROADCASTQ vector_marks(BX), Y9
	VPBROADCASTQ vector_clockMarks(BX), Y8
	VMOVDQU      monthLengths<>(SB), Y7
	VMOVDQU      monthStarts<>(SB), Y6

four:
	BOUNDS
	VPCMPEQQ Y10, Y0, Y0
	PAIRS(0, Y13, Y9)

	// Y3 is the year from 1901, Y4 the month and Y2 the day, each in a lane's low half.
	VPMADDWD yearOnly<>(SB), Y2, Y3
	VPSUBD   year1901<>(SB), Y3, Y3
	VPSRLQ   $32, Y2, Y4
	VPAND    firstByte<>(SB), Y4, Y4
	VPMINUD  thirteen<>(SB), Y4, Y4
	VPSRLQ   $48, Y2, Y2

	VPCMPGTQ lastYear<>(SB), Y3, Y1
	VPANDN   Y0, Y1, Y0
	VPSHUFB  Y4, Y7, Y1
	VPCMPGTQ Y1, Y2, Y1
	VPANDN   Y0, Y1, Y0
	VPCMPEQQ Y15, Y2, Y1
	VPANDN   Y0, Y1, Y0

	// Years that start in March have their leap day last. Y1 is all ones before March.
	VMOVDQU  three<>(SB), Y1
	VPCMPGTQ Y4, Y1, Y1
	VPADDQ   one<>(SB), Y3, Y3
	VPADDQ   Y1, Y3, Y3
	VPMULUDQ cycle<>(SB), Y3, Y3
	VPSRLQ   $2, Y3, Y3
	VPADDQ   Y3, Y2, Y2
	VPSHUFB  Y4, Y6, Y3
	VPADDQ   Y3, Y2, Y2
	VPAND    twelve<>(SB), Y1, Y1
	VPADDQ   Y1, Y4, Y4
	VPMULUDQ thirty<>(SB), Y4, Y4
	VPADDQ   Y4, Y2, Y2
	VPSUBQ   dayZero<>(SB), Y2, Y2

	CMPQ  vector_width(BX), $4
	JNE   clock
	VPAND Y0, Y2, Y2
	STORE32
	JMP   next

clock:
	VPMULDQ  dayBy8192<>(SB), Y2, Y5
	VPSLLQ   $13, Y5, Y5
	PAIRS(3, clockOrder<>(SB), Y8)
	VPSUBUSW clockMost<>(SB), Y2, Y1
	VPCMPEQQ Y15, Y1, Y1
	VPAND    Y1, Y0, Y0
	VPMADDWD clockWeights<>(SB), Y2, Y2
	VPSRLQ   $32, Y2, Y3
	VPADDD   Y3, Y2, Y2
	VPMULUDQ million<>(SB), Y2, Y2
	VPADDQ   Y5, Y2, Y2
	VPAND    Y0, Y2, Y2
	VMOVDQU  Y2, (DI)

next:
	NOTE(Y0, R9)
	NEXT(four)
	RET

// UTF-8 is checked as Keiser and Lemire describe: the high and low half of a byte
// and the high half of the next each select the faults that they could be part of.
//
//	0x01 too short   0x02 too long   0x04 overlong, 3 bytes       0x08 too large
//	0x10 surrogate   0x20 overlong, 2 bytes   0x40 overlong, 4 bytes, or too large
//	0x80 two continuations, which is right only in a character's third or fourth byte
TABLE(firstHigh, 0x0202020202020202, 0x4915012180808080)
TABLE(firstLow, 0xcbcbcb8b8383a3e7, 0xcbcbdbcbcbcbcbcb)
TABLE(nextHigh, 0x0101010101010101, 0x01010101babaaee6)

// func validBlocks(data []byte) bool
TEXT ·validBlocks(SB), NOSPLIT, $0-25
	MOVQ    data_base+0(FP), SI
	MOVQ    data_len+8(FP), CX
	VMOVDQU firstHigh<>(SB), Y14
	VMOVDQU firstLow<>(SB), Y13
	VMOVDQU nextHigh<>(SB), Y12
	SPLAT($0x0f0f0f0f0f0f0f0f, X11, Y11)
	SPLAT($0x6060606060606060, X10, Y10)
	SPLAT($0x7070707070707070, X9, Y9)
	SPLAT($0x8080808080808080, X8, Y8)
	VPXOR   Y7, Y7, Y7                  // the faults
	VPXOR   Y0, Y0, Y0

block:
	VMOVDQA Y0, Y1
	VMOVDQU (SI), Y0
	VPOR    Y0, Y1, Y2
	VPMOVMSKB Y2, AX
	TESTL   AX, AX
	JEQ     next

	VPERM2I128 $0x21, Y0, Y1, Y1
	VPALIGNR   $15, Y1, Y0, Y2          // the bytes one, two and three before
	VPALIGNR   $14, Y1, Y0, Y3
	VPALIGNR   $13, Y1, Y0, Y4
	VPSRLW     $4, Y2, Y5
	VPAND      Y11, Y5, Y5
	VPSHUFB    Y5, Y14, Y5
	VPAND      Y11, Y2, Y2
	VPSHUFB    Y2, Y13, Y2
	VPAND      Y2, Y5, Y5
	VPSRLW     $4, Y0, Y2
	VPAND      Y11, Y2, Y2
	VPSHUFB    Y2, Y12, Y2
	VPAND      Y2, Y5, Y5
	VPSUBUSB   Y10, Y3, Y3
	VPSUBUSB   Y9, Y4, Y4
	VPOR       Y3, Y4, Y3
	VPAND      Y8, Y3, Y3
	VPXOR      Y3, Y5, Y5
	VPOR       Y5, Y7, Y7

next:
	ADDQ   $32, SI
	SUBQ   $32, CX
	JGT    block
	VPTEST Y7, Y7
	SETEQ  ret+24(FP)
	VZEROUPPER
	RET
