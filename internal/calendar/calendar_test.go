package calendar

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/batch"
)

func at(days int32) time.Time { return time.Unix(int64(days)*86400, 0).UTC() }

func TestEveryDayMatchesTime(t *testing.T) {
	for days := int32(batch.MinDate - 800); days <= batch.MaxDate+800; days++ {
		want := at(days)
		y, m, d := want.Date()
		year, month, day := Date(days)
		if year != y || month != int(m) || day != d || Days(year, month, day) != days || Weekday(days) != want.Weekday() {
			t.Fatalf("day %d is %d-%d-%d, want %v", days, year, month, day, want)
		}
		_, _, next := Date(days + 1)
		if in := InRange(int64(days)); Valid(year, month, day) != in || Valid(year, month, day+1) != (in && next != 1) {
			t.Fatalf("wrong validity at %v", want)
		}
	}
}

func TestDerivedValuesMatchTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		stamp := batch.MinTimestamp + r.Int64N(batch.MaxTimestamp-batch.MinTimestamp)
		days, clock := Split(stamp)
		want := at(days)
		if !want.Equal(time.UnixMicro(stamp).Truncate(24*time.Hour)) || Join(days, clock) != stamp {
			t.Fatalf("Split(%d) = %d, %d", stamp, days, clock)
		}
		wantYear, wantWeek := want.ISOWeek()
		if year, week := ISOWeek(days); year != wantYear || week != wantWeek || YearDay(days) != want.YearDay() {
			t.Fatalf("wrong week or day of the year for %v", want)
		}
		months := r.IntN(20000) - 10000
		moved := want.AddDate(0, months, 0)
		if moved.Day() != want.Day() {
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		if got, ok := AddMonths(days, int64(months)); ok != InRange(moved.Unix()/86400) || ok && !at(got).Equal(moved) {
			t.Fatalf("%v plus %d months = %v, %v; want %v", want, months, at(got), ok, moved)
		}
	}
	if _, ok := AddMonths(0, math.MaxInt64); ok {
		t.Error("an overflowing count of months was accepted")
	}
}
