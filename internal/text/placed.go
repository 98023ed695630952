package text

import (
	"unsafe"

	"github.com/penstock-etl/penstock/internal/bit"
)

// placedDate is a layout of a date alone, such as YYYYMMDD or DD-MON-YY, whose parts have their places once they are padded.
type placedDate struct {
	size, year, month, day int
	shortYear, namedMonth  bool
	// literals has the characters between the parts, and mask their places.
	literals, mask [2]uint64
}

// placeDate returns nil for any other layout.
func placeDate(elements []element) *placedDate {
	d, parts := &placedDate{}, 0
	for _, e := range elements {
		switch e.code {
		case year4, year2:
			d.year, d.shortYear, parts = d.size, e.code == year2, parts+0x100
		case monthNumber, monthShort:
			d.month, d.namedMonth, parts = d.size, e.code == monthShort, parts+0x10
		case dayOfMonth:
			d.day, parts = d.size, parts+1
		default:
			if e.code != literal || len(e.text) != 1 || e.text[0] >= '0' || d.size == 0 || d.size >= 16 {
				return nil
			}
			d.literals[d.size/8] |= uint64(e.text[0]) << (d.size % 8 * 8)
			d.mask[d.size/8] |= 0xff << (d.size % 8 * 8)
		}
		d.size += len(e.text)
	}
	if parts != 0x111 || d.size > 16 || elements[len(elements)-1].code == literal {
		return nil
	}
	return d
}

func (d *placedDate) parse(out []int32, cells cursor, rows []int32) []int32 {
	left, months, byYear := 0, tabledMonths(), fixedLayout{yearFirst: true}
	pair := func(at unsafe.Pointer, place int) uint64 { return (load(unsafe.Add(at, place)) ^ zeros) & 0xffff }
	number := func(digits uint64) uint64 { return digits&0xff*10 + digits>>8 }
	for _, row := range rows {
		at, n := cells.cell(int(row))
		century, year, month, day := pair(at, d.year), pair(at, d.year+2), pair(at, d.month), pair(at, d.day)
		if d.shortYear {
			century, year = [2]uint64{1 | 9<<8, 2}[bit.Of(number(century) < pivot)], century
		}
		bad := nonDigits(century|year<<16|day<<32) | (load(at)^d.literals[0])&d.mask[0] | (load(unsafe.Add(at, 8))^d.literals[1])&d.mask[1]
		if d.namedMonth {
			month = uint64(monthNamed((*[3]byte)(unsafe.Add(at, d.month))))
		} else {
			month, bad = number(month), bad|nonDigits(month)
		}
		var ok bool
		if out[row], ok = byYear.lookUp(months, century, number(year), month, number(day)); !ok || bad != 0 || n != d.size {
			rows[left], left = row, left+1
		}
	}
	return rows[:left]
}
