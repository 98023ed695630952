package structs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Encoder collects structs into a batch, on one worker.
type Encoder[T any] struct {
	schema  *schema.Schema
	writers []*columnWriter
	row     T // the struct in hand, here so that it does not escape for each row
	size    int
	out     batch.Batch
	faults  []batch.Fault
}

// columnWriter collects one member.
type columnWriter struct {
	*member
	field  *schema.Field // of the values as they are collected
	kind   schema.Kind
	digits int // the precision of a decimal
	// smallBelow bounds the digits that a DECIMAL of 128 bits holds as they are.
	smallBelow uint64
	values     batch.Column
	cast       *cast.Cast
	// add appends the value at a place and returns "", or appends nothing and says why.
	add func(place unsafe.Pointer) string
}

// NewEncoder returns an encoder with a column for each member of T.
//
// The neighbours, any of which may be nil, are schemas that the rows go to or
// come from. The first field among them that matches a member spells its name
// and, if the member is a time or a decimal with no type in its tag, gives its type.
func NewEncoder[T any](neighbours ...*schema.Schema) (*Encoder[T], error) {
	found, err := members(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	e := &Encoder[T]{schema: schema.New(), out: batch.Batch{Columns: make([]*batch.Column, len(found))}}
	var errs []error
	for _, m := range found {
		w := &columnWriter{member: m}
		emitted, err := w.plan(neighbours)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", m.label, err))
			continue
		}
		e.writers, e.schema.Fields = append(e.writers, w), append(e.schema.Fields, emitted.Downstream())
	}
	e.Clear()
	return e, errors.Join(append(errs, e.schema.Validate())...)
}

// plan returns the field of the column that the writer gives.
func (w *columnWriter) plan(neighbours []*schema.Schema) (_ *schema.Field, err error) {
	name, like := w.among(neighbours)
	if w.tagged != nil {
		like = append([]*schema.Field{w.tagged}, like...)
	}
	w.field = new(w.own)
	typed := false
	for _, f := range like {
		if typed = w.isTime() && f.Kind().IsTemporal() || w.isDecimal() && f.Kind().IsDecimal(); typed {
			w.field = &schema.Field{
				Type: f.Type, Length: f.Length, Scale: f.Scale, Timezone: f.Timezone, Rounding: f.Rounding, Nullable: w.own.Nullable,
			}
			break
		}
	}
	if w.isDecimal() && !typed {
		return nil, needsScale(w.member)
	}
	emitted := *cmp.Or(w.tagged, w.field)
	w.field.Name, emitted.Name = name, name
	w.kind, w.digits = w.field.Kind(), w.field.Size()
	if w.kind == schema.KindDecimal128 {
		w.smallBelow = uint64(math.Pow10(min(w.digits, 18)))
	}
	w.add = w.adder()
	w.cast, err = cast.New(w.field, &emitted)
	return &emitted, err
}

// among returns the fields that match the member, and the name that the first knows it by.
func (m *member) among(neighbours []*schema.Schema) (name string, like []*schema.Field) {
	for _, s := range neighbours {
		if s == nil {
			continue
		}
		names := make([]string, len(s.Fields))
		for i, f := range s.Fields {
			names[i] = cmp.Or(f.Source, f.Name)
		}
		if i := match(names, m.name); i >= 0 {
			name, like = cmp.Or(name, names[i]), append(like, s.Fields[i])
		}
	}
	return cmp.Or(name, m.name), like
}

// Schema returns the schema of the batches.
func (e *Encoder[T]) Schema() *schema.Schema { return e.schema }

// Clear starts a new batch in the buffers of the last.
func (e *Encoder[T]) Clear() {
	e.out.Len, e.size, e.faults = 0, 0, e.faults[:0]
	for _, w := range e.writers {
		w.values.Reset(w.kind, 0)
	}
}

// Append copies a struct, so that the caller may at once reuse what it points to.
func (e *Encoder[T]) Append(row T) {
	e.row, e.size = row, 0
	for _, w := range e.writers {
		if place := w.open(unsafe.Add(unsafe.Pointer(&e.row), w.offset)); place == nil {
			w.values.AppendNull()
		} else if reason := w.add(place); reason != "" {
			e.faults = append(e.faults, batch.Fault{Row: e.out.Len, Column: w.field.Name, Reason: reason})
			w.values.AppendNull()
		}
		e.size += len(w.values.Data)
	}
	e.out.Len++
}

// Len returns the number of rows in the batch.
func (e *Encoder[T]) Len() int { return e.out.Len }

// Full reports whether the batch has that many rows, or as many bytes as one should.
func (e *Encoder[T]) Full(rows int) bool { return e.out.Len >= rows || e.size >= 1<<20 }

// Batch ends the batch, and returns it with the faults of the rows that do not
// fit. Both are valid until Clear.
func (e *Encoder[T]) Batch() (*batch.Batch, []batch.Fault) {
	for i, w := range e.writers {
		if w.kind == schema.KindText {
			e.faults = w.checkTexts(e.faults)
		}
		e.out.Columns[i], e.faults = w.cast.Apply(&w.values, e.faults)
	}
	return &e.out, e.faults
}

// open returns the place of a member's value, or nil for NULL.
func (m *member) open(place unsafe.Pointer) unsafe.Pointer {
	switch {
	case m.holder == pointer:
		return *(*unsafe.Pointer)(place)
	case m.holder == flagged && !*(*bool)(unsafe.Add(place, m.valid)), m.holder == slice && *(*[]byte)(place) == nil:
		return nil
	}
	return place
}

func (w *columnWriter) adder() func(unsafe.Pointer) string {
	switch width := w.kind.Width(); {
	case w.isTime():
		return w.addTime
	case w.isDecimal():
		return w.addDecimal
	case w.kind == schema.KindText:
		return w.addText
	case w.kind == schema.KindBytes:
		return w.addBytes
	case width == 1:
		return adderOf[uint8](&w.values)
	case width == 2:
		return adderOf[uint16](&w.values)
	case width == 4:
		return adderOf[uint32](&w.values)
	}
	return adderOf[uint64](&w.values)
}

func adderOf[V batch.Fixed](c *batch.Column) func(unsafe.Pointer) string {
	return func(place unsafe.Pointer) string {
		batch.Append(c, *(*V)(place))
		return ""
	}
}

func (w *columnWriter) addText(place unsafe.Pointer) string {
	w.values.AppendText(*(*string)(place))
	return ""
}

// checkTexts makes a fault and a NULL of each text that is not UTF-8.
func (w *columnWriter) checkTexts(faults []batch.Fault) []batch.Fault {
	c := &w.values
	invalid := text.InvalidRows(c)
	if invalid == nil {
		return faults
	}
	var sound batch.Column
	rows := batch.Sequence(nil, 0, c.Len)
	for _, row := range invalid {
		rows[row] = -1
		faults = append(faults, batch.Fault{Row: row, Column: w.field.Name, Reason: "got " + text.Quote(c.Bytes(row)) + ", want valid UTF-8"})
	}
	sound.Take(c, rows)
	*c = sound
	return faults
}

func (w *columnWriter) addBytes(place unsafe.Pointer) string {
	if w.own.Length > 0 {
		w.values.AppendBytes(unsafe.Slice((*byte)(place), w.own.Length))
	} else {
		w.values.AppendBytes(*(*[]byte)(place))
	}
	return ""
}

// addTime takes the instant for a field with a zone, and otherwise what the
// time's own clock and calendar show.
func (w *columnWriter) addTime(place unsafe.Pointer) string {
	t := *(*time.Time)(place)
	refuse := func(why string) string {
		return fmt.Sprintf("got %s, want %s (%s)", t.Format(time.RFC3339Nano), w.field.TypeName(), why)
	}
	_, zone := t.Zone()
	seconds := t.Unix()
	if !w.field.Timezone {
		seconds += int64(zone)
	}
	if w.kind == schema.KindTime {
		if t.YearDay() != 1 || t.Year() != 0 && t.Year() != 1 && t.Year() != 1970 {
			return refuse("it has a date")
		}
		const secondsPerDay = batch.MicrosPerDay / 1_000_000
		seconds = (seconds%secondsPerDay + secondsPerDay) % secondsPerDay
	}
	tick := cast.Tick(w.field)
	ticks, outcome := decimal.DivInt64(int64(t.Nanosecond()), 1000*tick, w.field.Rounding)
	micros := seconds*1e6 + ticks*tick
	switch days, clock := calendar.Split(micros); {
	case seconds < batch.MinTimestamp/1_000_000 || seconds > batch.MaxTimestamp/1_000_000 || micros > batch.MaxTimestamp,
		w.kind == schema.KindTime && days != 0:
		return refuse("out of range")
	case w.kind == schema.KindDate && (clock != 0 || outcome != decimal.Exact):
		return refuse("it has a time of day")
	case outcome != decimal.Exact && w.field.Rounding == "":
		return refuse("too many decimals; use Truncate, or set the field's rounding")
	case w.kind == schema.KindDate:
		batch.Append(&w.values, days)
	default:
		batch.Append(&w.values, micros)
	}
	return ""
}

func (w *columnWriter) addDecimal(place unsafe.Pointer) string {
	d := (*apd.Decimal)(place)
	if small := d.Coeff.Uint64(); small < w.smallBelow && d.Coeff.IsUint64() && d.Form == apd.Finite && int(d.Exponent) == -w.field.Scale {
		value := batch.Int128{Lo: small}
		if d.Negative {
			value = decimal.Neg(value)
		}
		batch.Append(&w.values, value)
		return ""
	}
	digits, ok := batch.Int256{d.Coeff.Uint64()}, true
	if !d.Coeff.IsUint64() {
		digits, ok = decimal.FromBig256(d.Coeff.MathBigInt())
	}
	if d.Negative {
		digits = decimal.Neg256(digits)
	}
	digits, outcome := decimal.Rescale256(digits, -int(d.Exponent), w.field.Scale, w.field.Rounding)
	switch {
	case !ok || d.Form != apd.Finite || !decimal.Fits256(digits, w.digits),
		outcome == decimal.Overflow, outcome == decimal.Rounded && w.field.Rounding == "":
		return "got " + d.String() + ", want " + w.field.TypeName()
	case w.kind == schema.KindDecimal256:
		batch.Append(&w.values, digits)
	default:
		narrow, _ := decimal.Narrow(digits)
		batch.Append(&w.values, narrow)
	}
	return ""
}
