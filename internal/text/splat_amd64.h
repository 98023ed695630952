// SPLAT fills a vector with copies of a word, by way of AX.
#define SPLAT(value, x, y) \
	MOVQ         value, AX; \
	VMOVQ        AX, x;     \
	VPBROADCASTQ x, y
