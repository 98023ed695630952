package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

const (
	// significantDigits is how many digits of a number Excel shows and lets one type.
	significantDigits = 15
	millisPerDay      = 86_400_000

	// The serial numbers of 1970-01-01 in the two date systems.
	epoch1900 = 25_569
	epoch1904 = 24_107
	// phantomDay is 29 February 1900, which the first system counts and which never was.
	phantomDay = 60
)

// renderer writes the canonical text of stored values, on one worker.
type renderer struct {
	date1904 bool
	// spelled says that options give the form of dates, which a bare number may then be in.
	spelled bool
	moment  batch.Column
	scratch []byte
}

// render appends a value for a field, which is nil if none is known. For a value that no field can take, it says why.
func (r *renderer) render(dst []byte, c cell, stored []byte, f *schema.Field) (_ []byte, _ tabular.Kind, flaw string) {
	switch c.content {
	case holdsNumber:
		return r.number(dst, bytes.TrimSpace(stored), c.look, f)
	case holdsTruth:
		truth, err := strconv.ParseBool(string(bytes.TrimSpace(stored)))
		if err != nil {
			return dst, tabular.Absent, "stores " + text.Quote(stored) + " as a truth value"
		}
		return strconv.AppendBool(dst, truth), tabular.Typed, ""
	case holdsMoment:
		return append(dst, stored...), tabular.Typed, ""
	case holdsError:
		return append(dst, stored...), tabular.Absent, "has the error " + string(stored) + "; errors_as_null can make it NULL"
	case holdsFormula:
		return dst, tabular.Absent, "has a formula and no value; open the workbook in a spreadsheet program and save it"
	}
	return append(dst, stored...), tabular.Text, ""
}

func (r *renderer) number(dst, stored []byte, shown look, f *schema.Field) (_ []byte, _ tabular.Kind, flaw string) {
	var want schema.Kind
	if f != nil {
		want = f.Kind()
	}
	if want.IsNumber() && shown&showsDate == 0 {
		shown = 0
	}
	if shown == 0 && !want.IsTemporal() && isAsShown(stored) {
		return append(dst, stored...), tabular.Typed, ""
	}
	value, err := strconv.ParseFloat(string(stored), 64)
	if err != nil {
		return dst, tabular.Absent, "stores " + text.Quote(stored) + " as a number"
	}
	kind := tabular.Typed
	if shown == 0 && want.IsTemporal() {
		kind, shown = tabular.Text, r.bareLook(value, f) // such as 20240131, unless it gets a look
	}
	if shown != 0 {
		if rendered, ok := r.serial(dst, value, shown, want); ok {
			return rendered, tabular.Typed, ""
		}
	}
	r.scratch = strconv.AppendFloat(r.scratch[:0], value, 'e', significantDigits-1, 64)
	if rounded, err := strconv.ParseFloat(string(r.scratch), 64); err == nil {
		value = rounded
	}
	if value == 0 {
		value = 0 // Excel has no -0
	}
	return text.AppendFloat(dst, value, 64), kind, ""
}

// isAsShown reports whether a number needs no rounding. The digits of a whole number are kept, however many.
func isAsShown(stored []byte) bool {
	whole, decimals, mark, plain := spelling.Plain(stored)
	if !plain || bytes.HasPrefix(stored, []byte("-0")) || stored[0] == '0' && whole > 1 {
		return false
	}
	return mark == 0 || mark == '.' && whole+decimals <= significantDigits && stored[len(stored)-1] != '0'
}

// bareLook takes a number with no date format for a date only from 1927 to 2199, where it is hardly anything else.
func (r *renderer) bareLook(value float64, f *schema.Field) look {
	switch isTime := f.Kind() == schema.KindTime; {
	case f.Format != "" || r.spelled:
	case isTime && 0 <= value && value < 1:
		return showsClock
	case !isTime && 10_000 <= value && value < 109_575:
		return showsDate
	}
	return 0
}

// serial writes a count of days as a date or a time, to the millisecond. It reports false if there is no such date.
func (r *renderer) serial(dst []byte, value float64, shown look, want schema.Kind) (_ []byte, ok bool) {
	if !(math.Abs(value) < 1e7) {
		return dst, false
	}
	millis := int64(math.Round(value * millisPerDay))
	days := int64(math.Floor(float64(millis) / millisPerDay))
	clock := (millis - days*millisPerDay) * 1000
	switch {
	case shown == showsElapsed:
		return appendElapsed(dst, millis), true
	case days == 0 && (shown == showsClock || want == schema.KindTime || !r.date1904 && shown&showsClock != 0):
		return r.appendMoment(dst, schema.Time, clock), true
	case r.date1904:
		days -= epoch1904
	case days == 0:
		return append(dst, "1900-01-00"...), true
	case days == phantomDay:
		return r.appendMoment(append(dst, "1900-02-29 "...), schema.Time, clock), true
	case 0 < days && days < phantomDay:
		days -= epoch1900 - 1
	default:
		days -= epoch1900
	}
	if days < batch.MinDate || days > batch.MaxDate {
		return dst, false
	}
	start := len(dst)
	if dst = r.appendMoment(dst, schema.Timestamp, days*batch.MicrosPerDay+clock); clock == 0 && shown&showsClock == 0 {
		dst = dst[:start+len("2006-01-02")]
	}
	return dst, true
}

func (r *renderer) appendMoment(dst []byte, t schema.Type, micros int64) []byte {
	f := schema.Field{Type: t}
	r.moment.Reset(f.Kind(), 0)
	batch.Append(&r.moment, micros)
	return text.AppendValue(dst, &f, &r.moment, 0)
}

func appendElapsed(dst []byte, millis int64) []byte {
	if millis < 0 {
		dst, millis = append(dst, '-'), -millis
	}
	if dst = fmt.Appendf(dst, "%02d:%02d:%02d", millis/3_600_000, millis/60_000%60, millis/1000%60); millis%1000 != 0 {
		dst = fmt.Appendf(dst, ".%03d", millis%1000)
	}
	return dst
}
