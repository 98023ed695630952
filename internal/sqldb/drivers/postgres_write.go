package drivers

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

const copyTrailer = "\xff\xff"

// cellEncoder appends a value that is not NULL.
type cellEncoder func(out []byte, c *batch.Column, row int) []byte

// Loader uses binary COPY, unless some column has a type that only the server
// can read from text, such as UUID or JSON.
func (p postgres) Loader(table string, columns []sqldb.Column) sqldb.Loader {
	asText := slices.ContainsFunc(columns, func(c sqldb.Column) bool {
		kind := c.Field.Kind()
		return c.Holds != sqldb.Typed && kind == schema.KindText || kind == schema.KindTime && c.Field.Timezone
	})
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = sqldb.Postgres.Quote(c.Field.Name)
	}
	statement := "COPY " + table + " (" + strings.Join(names, ", ") + ") FROM STDIN"
	if !asText {
		statement += " (FORMAT binary)"
	}
	return func() sqldb.Load {
		l := &copyLoad{conn: p.conn.PgConn(), statement: statement, asText: asText}
		for _, c := range columns {
			if asText {
				l.encoders = append(l.encoders, textEncoder(c.Field))
			} else {
				l.encoders = append(l.encoders, binaryEncoder(c.Field))
			}
		}
		return l
	}
}

type copyLoad struct {
	conn      *pgconn.PgConn
	statement string
	asText    bool
	encoders  []cellEncoder

	// data has the rows end to end; starts has where each begins, and where the last ends.
	data   []byte
	starts []int
	sent   []byte
}

func (l *copyLoad) Encode(b *batch.Batch, faults []batch.Fault) []batch.Fault {
	l.data, l.starts = l.data[:0], append(l.starts[:0], 0)
	for row := range b.Len {
		if l.asText {
			l.data = l.appendLine(l.data, b, row)
		} else {
			l.data = l.appendTuple(l.data, b, row)
		}
		l.starts = append(l.starts, len(l.data))
	}
	return faults
}

func (l *copyLoad) appendTuple(out []byte, b *batch.Batch, row int) []byte {
	out = binary.BigEndian.AppendUint16(out, uint16(len(b.Columns)))
	for i, c := range b.Columns {
		if c.IsNull(row) {
			out = append(out, 0xff, 0xff, 0xff, 0xff)
		} else {
			out = l.encoders[i](out, c, row)
		}
	}
	return out
}

func (l *copyLoad) appendLine(out []byte, b *batch.Batch, row int) []byte {
	for i, c := range b.Columns {
		if c.IsNull(row) {
			out = append(out, `\N`...)
		} else {
			out = l.encoders[i](out, c, row)
		}
		out = append(out, '\t')
	}
	out[len(out)-1] = '\n'
	return out
}

func (l *copyLoad) Send(ctx context.Context, rows []int32) error {
	return l.SendBetween(ctx, "", rows, nil)
}

func (l *copyLoad) SendBetween(ctx context.Context, before string, rows []int32, after []string) error {
	header, trailer := copyHeader, copyTrailer
	if l.asText {
		header, trailer = "", ""
	}
	l.sent = append(l.sent[:0], header...)
	for _, row := range rows {
		l.sent = append(l.sent, l.data[l.starts[row]:l.starts[row+1]]...)
	}
	l.sent = append(l.sent, trailer...)
	_, err := l.conn.CopyFrom(ctx, bytes.NewReader(l.sent), before+"; "+l.statement+"; "+strings.Join(after, "; "))
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		if found := copyLine().FindStringSubmatch(e.Where); found != nil {
			line, _ := strconv.Atoi(found[1])
			return sqldb.RowError{Index: line - 1, Err: err}
		}
	}
	return err
}

// copyLine finds the line in "COPY t, line 7", in whatever language the server speaks.
var copyLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^COPY .*?, \pL+ (\d+)`) })

func binaryEncoder(f *schema.Field) cellEncoder {
	big := binary.BigEndian
	four := func(shift uint32) cellEncoder {
		return func(out []byte, c *batch.Column, row int) []byte {
			return big.AppendUint64(out, 4<<32|uint64(batch.Values[uint32](c)[row]-shift))
		}
	}
	eight := func(shift uint64) cellEncoder {
		return func(out []byte, c *batch.Column, row int) []byte {
			return big.AppendUint64(big.AppendUint32(out, 8), batch.Values[uint64](c)[row]-shift)
		}
	}
	switch f.Kind() {
	case schema.KindBool:
		return func(out []byte, c *batch.Column, row int) []byte { return append(out, 0, 0, 0, 1, c.Data[row]) }
	case schema.KindInt16:
		return func(out []byte, c *batch.Column, row int) []byte {
			return big.AppendUint16(big.AppendUint32(out, 2), batch.Values[uint16](c)[row])
		}
	case schema.KindInt32, schema.KindFloat32:
		return four(0)
	case schema.KindDate:
		return four(epochDays)
	case schema.KindInt64, schema.KindFloat64, schema.KindTime:
		return eight(0)
	case schema.KindTimestamp:
		return eight(epochMicros)
	case schema.KindDecimal128, schema.KindDecimal256:
		unscaled := &schema.Field{Type: schema.Decimal, Length: f.Size()}
		var scratch []byte
		return func(out []byte, c *batch.Column, row int) []byte {
			scratch = text.AppendValue(scratch[:0], unscaled, c, row)
			digits, negative := bytes.CutPrefix(scratch, []byte("-"))
			return appendNumeric(out, digits, negative, f.Scale)
		}
	}
	return func(out []byte, c *batch.Column, row int) []byte {
		value := c.Bytes(row)
		return append(big.AppendUint32(out, uint32(len(value))), value...)
	}
}

func textEncoder(f *schema.Field) cellEncoder {
	switch f.Kind() {
	case schema.KindBytes:
		return func(out []byte, c *batch.Column, row int) []byte {
			return hex.AppendEncode(append(out, `\\x`...), c.Bytes(row))
		}
	case schema.KindText:
		return func(out []byte, c *batch.Column, row int) []byte {
			value := c.Bytes(row)
			for {
				i := bytes.IndexAny(value, "\\\t\n\r")
				if i < 0 {
					return append(out, value...)
				}
				out = append(append(out, value[:i]...), '\\', `\tnr`[strings.IndexByte("\\\t\n\r", value[i])])
				value = value[i+1:]
			}
		}
	}
	return func(out []byte, c *batch.Column, row int) []byte { return text.AppendValue(out, f, c, row) }
}
