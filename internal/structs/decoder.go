package structs

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

// Decoder turns batches into structs, on one worker.
type Decoder[T any] struct {
	readers []*columnReader
	rows    []T
	faults  []batch.Fault
	places  []unsafe.Pointer
}

// columnReader fills one member.
type columnReader struct {
	*member
	column int
	casts  []*cast.Cast
	scale  int
}

// NewDecoder pairs each member of T with a column of the input. Columns that T
// lacks are not read.
func NewDecoder[T any](input *schema.Schema) (*Decoder[T], error) {
	found, err := members(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	d := &Decoder[T]{}
	var errs []error
	for _, m := range found {
		r := &columnReader{member: m}
		if err := r.plan(input); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", m.label, err))
		}
		d.readers = append(d.readers, r)
	}
	return d, errors.Join(errs...)
}

func (r *columnReader) plan(input *schema.Schema) error {
	if r.column = match(input.Names(), r.name); r.column < 0 {
		return errors.New(mistake.Unknown("column", r.name, input.Names()))
	}
	from := input.Fields[r.column].Downstream()
	then := func(to schema.Field) error {
		to.Name = from.Name
		next, err := cast.New(from, &to)
		r.casts, from = append(r.casts, next), &to
		return err
	}
	if r.tagged != nil {
		if err := then(*r.tagged); err != nil {
			return err
		}
	}
	own := r.own
	from.Computed = false // a member is not a declared field, so nothing rounds to fit it
	switch kind := from.Kind(); {
	case r.isTime() && kind == schema.KindTime:
		own.Type = schema.Time
	case r.isDecimal() && kind.IsDecimal():
		own.Length, own.Scale = from.Length, from.Scale
	case r.isDecimal() && !kind.IsInteger():
		return needsScale(r.member)
	}
	r.scale = own.Scale
	return then(own)
}

func needsScale(m *member) error {
	return fmt.Errorf("the decimal's digits are unknown; declare column %s as a DECIMAL, or tag the field like `penstock:\",DECIMAL(12,2)\"`", m.name)
}

// Decode returns a struct for each row, and the faults of those that do not
// fit, ordered by row. Both slices are valid until the next call; what the
// structs point to is the caller's to keep.
func (d *Decoder[T]) Decode(in *batch.Batch) ([]T, []batch.Fault) {
	d.rows, d.faults = slices.Grow(d.rows[:0], in.Len)[:in.Len], d.faults[:0]
	d.places = slices.Grow(d.places[:0], in.Len)[:in.Len]
	clear(d.rows)
	for _, r := range d.readers {
		column := in.Columns[r.column]
		for _, next := range r.casts {
			column, d.faults = next.Apply(column, d.faults)
		}
		for row := range d.rows {
			d.places[row] = unsafe.Add(unsafe.Pointer(&d.rows[row]), r.offset)
		}
		r.openHolders(column, d.places)
		r.store(column, d.places)
	}
	slices.SortStableFunc(d.faults, func(a, b batch.Fault) int { return a.Row - b.Row })
	return d.rows, d.faults
}

// openHolders turns the place of each member into that of its value, or nil for a NULL.
func (r *columnReader) openHolders(column *batch.Column, places []unsafe.Pointer) {
	if r.holder == plain {
		return
	}
	var pointees unsafe.Pointer // one allocation for all the rows
	if r.holder == pointer {
		pointees = reflect.MakeSlice(reflect.SliceOf(r.goType), len(places), len(places)).UnsafePointer()
	}
	size := int(r.goType.Size())
	for row, place := range places {
		switch {
		case column.IsNull(row):
			places[row] = nil
		case r.holder == flagged:
			*(*bool)(unsafe.Add(place, r.valid)) = true
		case r.holder == pointer:
			places[row] = unsafe.Add(pointees, row*size)
			*(*unsafe.Pointer)(place) = places[row]
		}
	}
}

func (r *columnReader) store(c *batch.Column, places []unsafe.Pointer) {
	switch width := c.Kind.Width(); {
	case r.isTime():
		micros := batch.Values[int64](c)
		eachPlace(places, func(row int, to *time.Time) { *to = time.UnixMicro(micros[row]).UTC() })
	case r.isDecimal():
		r.storeDecimals(c, places)
	case c.Kind == schema.KindText:
		all := string(c.Data)
		eachPlace(places, func(row int, to *string) { *to = all[c.Offsets[row]:c.Offsets[row+1]] })
	case r.goType.Kind() == reflect.Slice:
		all := append([]byte{}, c.Data...) // never nil, which would be NULL
		eachPlace(places, func(row int, to *[]byte) { *to = slices.Clip(all[c.Offsets[row]:c.Offsets[row+1]]) })
	case r.goType.Kind() == reflect.Array:
		eachPlace(places, func(row int, to *byte) { copy(unsafe.Slice(to, r.own.Length), c.Bytes(row)) })
	case width == 1:
		scatter[uint8](c, places)
	case width == 2:
		scatter[uint16](c, places)
	case width == 4:
		scatter[uint32](c, places)
	default:
		scatter[uint64](c, places)
	}
}

func eachPlace[V any](places []unsafe.Pointer, set func(row int, to *V)) {
	for row, place := range places {
		if place != nil {
			set(row, (*V)(place))
		}
	}
}

func scatter[V batch.Fixed](c *batch.Column, places []unsafe.Pointer) {
	for row, v := range batch.Values[V](c) {
		if places[row] != nil {
			*(*V)(places[row]) = v
		}
	}
}

func (r *columnReader) storeDecimals(c *batch.Column, places []unsafe.Pointer) {
	var scratch big.Int
	eachPlace(places, func(row int, to *apd.Decimal) {
		var digits batch.Int256
		if c.Kind == schema.KindDecimal128 {
			digits = decimal.Widen(batch.Values[batch.Int128](c)[row])
		} else {
			digits = batch.Values[batch.Int256](c)[row]
		}
		to.Negative, to.Exponent = int64(digits[3]) < 0, int32(-r.scale)
		if digits = decimal.Abs256(digits); digits[1]|digits[2]|digits[3] == 0 {
			to.Coeff.SetUint64(digits[0])
		} else {
			to.Coeff.SetMathBigInt(decimal.Big256(&scratch, digits))
		}
	})
}
