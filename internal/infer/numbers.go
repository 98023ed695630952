package infer

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// exactDigits is how many digits a DOUBLE always gives back.
const exactDigits = 15

// numbers is what the cells have in common as numbers.
type numbers struct {
	forms   []text.Spelling
	alive   uint32    // the forms that read every cell
	commas  uint32    // the forms with a decimal comma
	byMark  [2]extent // of the values as read with a point, and with a comma
	marked  bool      // some cell is more than a sign and digits
	adopted bool      // another column proved the form
	buffer  [40]byte
}

// extent is the room that some numbers need.
type extent struct {
	whole, scale, significant int
	pastBigInt, floating      bool
	infinite                  bool
}

func (e *extent) add(other extent) {
	*e = extent{
		max(e.whole, other.whole), max(e.scale, other.scale), max(e.significant, other.significant),
		e.pastBigInt || other.pastBigInt, e.floating || other.floating, e.infinite || other.infinite,
	}
}

func newNumbers(given spelling.Given) numbers {
	n := numbers{forms: given.Numbers()}
	for i, form := range n.forms {
		n.alive |= 1 << i
		if form.Decimal == ',' {
			n.commas |= 1 << i
		}
	}
	return n
}

func (n *numbers) extentOf(form int) *extent { return &n.byMark[n.commas>>form&1] }

func (n *numbers) observe(cell []byte) {
	digits := cell
	if cell[0] == '-' && len(cell) > 1 {
		digits = cell[1:]
	}
	if cell[0] == '+' || digits[0] == '0' && len(cell) > 1 && (len(digits) == 1 || digits[1]-'0' <= 9) {
		n.alive = 0 // +49, 007 and -0 would lose a character
		return
	}
	undecided := n.alive
	if whole, decimals, mark, ok := spelling.Plain(cell); ok && whole < 19 {
		for i, readers := range [2]uint32{^n.commas, n.commas} {
			if mark == 0 || mark == ".,"[i] {
				e := &n.byMark[i]
				e.whole, e.scale, e.significant = max(e.whole, whole), max(e.scale, decimals), max(e.significant, whole+decimals)
				undecided &^= readers
			}
		}
		n.marked = n.marked || mark != 0
	}
	for ; undecided != 0; undecided &= undecided - 1 {
		form := bits.TrailingZeros32(undecided)
		if e, ok := n.measure(n.forms[form], cell); ok {
			n.extentOf(form).add(e)
		} else {
			n.alive &^= 1 << form
		}
	}
}

var infinities = []string{"NaN", "nan", "Infinity", "-Infinity", "Inf", "-Inf", "inf", "-inf"}

func (n *numbers) measure(form text.Spelling, cell []byte) (e extent, ok bool) {
	number, ok := form.ScanNumber(n.buffer[:], cell)
	if !ok {
		return extent{floating: true, infinite: true}, slices.Contains(infinities, string(cell))
	}
	n.marked = n.marked || number.Grouped || number.Exponent != 0
	limit := "9223372036854775807"
	if number.Negative {
		limit = "9223372036854775808"
	}
	e = extent{
		whole: max(len(number.Digits)+number.Exponent, 1), scale: max(-number.Exponent, 0),
		significant: len(number.Digits), floating: number.Scientific,
		pastBigInt: len(number.Digits) > len(limit) || len(number.Digits) == len(limit) && string(number.Digits) > limit,
	}
	// 12E3 is as likely a code as a number, and so is 12. with its point.
	code := number.Scientific && !bytes.ContainsAny(cell[1:], ".,+-") || cell[len(cell)-1] == form.Decimal
	return e, !code
}

func (n *numbers) merge(other *numbers) {
	n.alive &= other.alive
	n.marked = n.marked || other.marked
	for i := range n.byMark {
		n.byMark[i].add(other.byMark[i])
	}
}

// twoReadings reports whether the cells are other numbers with another decimal mark.
func (n *numbers) twoReadings(given spelling.Given) bool {
	bothMarks := n.alive&n.commas != 0 && n.alive&^n.commas != 0
	return bothMarks && n.marked && n.byMark[0] != n.byMark[1] &&
		(n.forms[bits.TrailingZeros32(n.alive)].Thousands != 0 || given.CommaLikely)
}

// proven returns the bit of the form that the cells' decimals prove, or 0.
func (n *numbers) proven(given spelling.Given) uint32 {
	if n.alive == 0 || n.twoReadings(given) || n.extentOf(bits.TrailingZeros32(n.alive)).scale == 0 {
		return 0
	}
	return n.alive & -n.alive
}

// adopt narrows the forms to those that other columns proved, if they have one decimal mark.
func (n *numbers) adopt(proven uint32) {
	if oneMark := proven&n.commas == 0 || proven&^n.commas == 0; oneMark && n.marked && n.alive&proven != 0 {
		n.alive, n.adopted = n.alive&proven, true
	}
}

// field leaves the type empty if the cells are best kept as text.
func (n *numbers) field(f *schema.Field, given spelling.Given) (form text.Spelling, doubt string) {
	first := bits.TrailingZeros32(n.alive)
	form, e := n.forms[first], n.extentOf(first)
	switch digits := e.whole + e.scale; {
	case n.twoReadings(given):
		return form, "its numbers may have a decimal mark or a thousands separator; set decimal_separator or thousands_separator"
	case form.Thousands != 0 && given.Thousands == 0 && e.scale == 0 && !n.adopted: // such as phone numbers and IP addresses
	case e.floating && e.significant <= exactDigits && e.whole < 308 && e.scale < 308:
		f.Type = schema.Double
	case e.infinite || digits > schema.MaxPrecision:
	case e.scale == 0 && !e.pastBigInt && !e.floating:
		f.Type = schema.BigInt
	default:
		f.Type, f.Scale = schema.Decimal, e.scale
		for _, f.Length = range []int{18, schema.DefaultPrecision, schema.MaxPrecision} {
			if digits <= f.Length {
				break
			}
		}
	}
	return form, ""
}
