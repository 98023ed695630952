package generate

import (
	"encoding/binary"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// digits is a value of any kind that is held as an integer: BIT, integers,
// decimals, dates and clocks. Plans use 256 bits; fillers only what the kind needs.
type digits = batch.Int256

func digitsOf(v int64) digits { return decimal.Widen(decimal.FromInt64(v)) }

// scope is where the values of a field lie, and where they start and how they
// move if no option says.
type scope struct {
	least, greatest, origin, step digits
	tick                          int64
}

func (s *spec) scope() scope {
	const second = 1_000_000
	epoch := calendar.Days(1960, 1, 1)
	temporal := func(least, greatest, origin, step, tick int64) scope {
		return scope{digitsOf(least), digitsOf(greatest), digitsOf(origin), digitsOf(step), tick}
	}
	switch s.kind {
	case schema.KindDate:
		return temporal(batch.MinDate, batch.MaxDate, int64(epoch), 1, 1)
	case schema.KindTime:
		return temporal(0, batch.MicrosPerDay-1, 0, second, cast.Tick(s.Field))
	case schema.KindTimestamp:
		return temporal(batch.MinTimestamp, batch.MaxTimestamp, calendar.Join(epoch, 0), batch.MicrosPerDay+second, cast.Tick(s.Field))
	}
	least, greatest := cast.Bounds(s.Field)
	step := decimal.Pow10Int256(s.Scale)
	if s.Scale == s.Size() { // the field has no whole part to step through
		step = digits{1}
	}
	return scope{least: least, greatest: greatest, step: step, tick: 1}
}

// digitsOption reads an option as a value of a field, if it is set.
func (s *spec) digitsOption(name, text string, as *schema.Field, unset digits) digits {
	if text == "" {
		return unset
	}
	value := s.parse(name, as, text)
	if value == nil {
		return unset
	}
	var bytes [32]byte
	signed := !value.Kind.IsUnsigned() && int8(value.Data[len(value.Data)-1]) < 0
	for i := copy(bytes[:], value.Data); signed && i < len(bytes); i++ {
		bytes[i] = 0xff
	}
	var v digits
	for i := range v {
		v[i] = binary.LittleEndian.Uint64(bytes[8*i:])
	}
	return v
}

func (s *spec) cycledDigits() filler {
	scope := s.scope()
	stepField := &schema.Field{Type: schema.Decimal, Length: schema.MaxPrecision, Scale: s.Scale}
	if s.kind == schema.KindTime || s.kind == schema.KindTimestamp {
		stepField.Scale = 6 // seconds, whose digits are microseconds
	}
	start := s.digitsOption("cycle_initial_value", s.CycleInitialValue, s.Field, scope.origin)
	step := s.digitsOption("cycle_increment", s.CycleIncrement, stepField, scope.step)
	if _, outcome := decimal.Div256(step, digitsOf(scope.tick), ""); outcome != decimal.Exact {
		s.failf("cycle_increment: got %s, want at most %d fraction digits", s.CycleIncrement, s.Scale)
	}
	limit := scope.greatest
	if decimal.Sign256(step) < 0 {
		limit = scope.least
	}
	limit = s.digitsOption("cycle_limit", s.CycleLimit, s.Field, limit)
	s.checkDirection(decimal.Sign256(step), decimal.Compare256(limit, start))

	period := int64(math.MaxInt64)
	if step != (digits{}) {
		span, _ := decimal.Sub256(limit, start)
		if steps, _ := decimal.QuoRem256(span, step); decimal.Compare256(steps, digitsOf(period)) < 0 {
			period = int64(steps[0]) + 1
		}
	}
	fill := s.cycleOf(start, step, period)
	if shortPeriod := int64(64); len(s.errs) == 0 && period < shortPeriod {
		once := &batch.Column{}
		fill(once, 0, int(period))
		return repeating(once)
	}
	return fill
}

func (s *spec) checkDirection(step, toLimit int) {
	if step*toLimit < 0 && len(s.errs) == 0 {
		s.failf("cycle_limit: got %s, which the cycle moves away from; check cycle_initial_value and cycle_increment", s.CycleLimit)
	}
}

func (s *spec) cycleOf(start, step digits, period int64) filler {
	switch s.kind.Width() {
	case 1:
		return cycle(s.kind, period, countWords[uint8](start, step))
	case 2:
		return cycle(s.kind, period, countWords[uint16](start, step))
	case 4:
		return cycle(s.kind, period, countWords[uint32](start, step))
	case 8:
		return cycle(s.kind, period, countWords[uint64](start, step))
	}
	nth := func(n int64) digits {
		moved, _ := decimal.Mul256(step, digitsOf(n))
		v, _ := decimal.Add256(start, moved)
		return v
	}
	if s.kind == schema.KindDecimal128 {
		return cycle(s.kind, period, func(out []batch.Int128, n int64) {
			v, by := low128(nth(n)), low128(step)
			for i := range out {
				out[i] = v
				v, _ = decimal.Add(v, by)
			}
		})
	}
	return cycle(s.kind, period, func(out []digits, n int64) {
		v := nth(n)
		for i := range out {
			out[i] = v
			v, _ = decimal.Add256(v, step)
		}
	})
}

// cycle cuts the rows where the period ends. Count fills out with the values from the nth on.
func cycle[T batch.Fixed](kind schema.Kind, period int64, count func(out []T, n int64)) filler {
	return func(column *batch.Column, first int64, rows int) {
		column.Reset(kind, rows)
		for out, n := batch.Values[T](column), first%period; len(out) > 0; n = 0 {
			run := min(int64(len(out)), period-n)
			count(out[:run], n)
			out = out[run:]
		}
	}
}

// word arithmetic wraps, which gives the right bits for signed values too.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

func countWords[T word](start, step digits) func([]T, int64) {
	return func(out []T, n int64) {
		v, by := T(start[0]+uint64(n)*step[0]), T(step[0])
		for i := range out {
			out[i] = v
			v += by
		}
	}
}

func low128(v digits) batch.Int128 {
	low, _ := decimal.Narrow(v)
	return low
}

func (s *spec) randomDigits() filler {
	scope := s.scope()
	least, greatest := scope.origin, s.digitsOption("random_limit", s.RandomLimit, s.Field, scope.greatest)
	if decimal.Compare256(greatest, least) < 0 {
		s.failf("random_limit: got %s, but random values start at 0, and dates at 1960-01-01", s.RandomLimit)
	}
	if s.RandomSigned {
		least = decimal.Neg256(greatest)
	}
	span, _ := decimal.Sub256(greatest, least)
	ticks, _ := decimal.QuoRem256(span, digitsOf(scope.tick))
	count, _ := decimal.Add256(ticks, digits{1})
	switch s.kind.Width() {
	case 1:
		return randomWords[uint8](s, least[0], count[0], scope.tick)
	case 2:
		return randomWords[uint16](s, least[0], count[0], scope.tick)
	case 4:
		return randomWords[uint32](s, least[0], count[0], scope.tick)
	case 8:
		return randomWords[uint64](s, least[0], count[0], scope.tick)
	}
	if s.kind == schema.KindDecimal128 && decimal.Fits256(greatest, decimal.MaxDigits64) {
		return byRow(s.kind, func(row int64) batch.Int128 {
			return decimal.FromInt64(int64(least[0] + s.random.below(row, count[0])))
		})
	}
	pick := func(row int64) digits {
		own := stream(s.random.at(row))
		_, offset := decimal.QuoRem256(digits{own.at(0), own.at(1), own.at(2), own.at(3) >> 1}, count)
		v, _ := decimal.Add256(least, offset)
		return v
	}
	if s.kind == schema.KindDecimal128 {
		return byRow(s.kind, func(row int64) batch.Int128 { return low128(pick(row)) })
	}
	return byRow(s.kind, pick)
}

func randomWords[T word](s *spec, least, count uint64, tick int64) filler {
	return func(column *batch.Column, first int64, n int) {
		column.Reset(s.kind, n)
		out := batch.Values[T](column)
		for i := range out {
			out[i] = T(least + s.random.below(first+int64(i), count)*uint64(tick))
		}
	}
}

func byRow[T batch.Fixed](kind schema.Kind, value func(row int64) T) filler {
	return func(column *batch.Column, first int64, n int) {
		column.Reset(kind, n)
		out := batch.Values[T](column)
		for i := range out {
			out[i] = value(first + int64(i))
		}
	}
}
