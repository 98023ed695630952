package cast

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// Tick returns the microseconds between neighbouring values of a time or timestamp field.
func Tick(f *schema.Field) int64 {
	const mostDigits = 6
	if f.Scale == 0 {
		return 1
	}
	return decimal.Pow10Int64(mostDigits - f.Scale)
}

// planTemporal reports whether the kinds can convert. A value with no zone is
// taken to be in UTC, so a zone alone changes nothing.
func (c *Cast) planTemporal() bool {
	switch from, to := c.from.Kind(), c.to.Kind(); {
	case from == schema.KindDate && to == schema.KindTimestamp:
		addKernel(c, to, func(in []int32, out []int64) {
			each(in, out, func(days int32) int64 { return calendar.Join(days, 0) })
		})
	case from == schema.KindTimestamp && to == schema.KindDate:
		addChecked(c, to, func(v int64) (int32, bool) {
			days, clock := calendar.Split(v)
			return days, clock == 0 || c.from.Computed // sysdate() stands for its date
		})
	case from != to:
		return false
	case Tick(c.to) > Tick(c.from):
		c.fitFraction(to)
	}
	return true
}

// fitFraction rounds the clock rather than the count since 1970, so that toward
// zero is earlier in every year.
func (c *Cast) fitFraction(kind schema.Kind) {
	tick, last := Tick(c.to), int64(batch.MaxTimestamp)
	if kind == schema.KindTime {
		last = batch.MicrosPerDay - 1
	}
	addChecked(c, kind, func(v int64) (int64, bool) {
		days, clock := calendar.Split(v)
		ticks, outcome := decimal.DivInt64(clock, tick, c.rounding)
		v = calendar.Join(days, ticks*tick)
		return v, c.accepts(outcome) && v <= last
	})
}
