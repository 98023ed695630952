package drivers

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/schema"
)

// copyHeader opens a binary COPY: a signature, no flags and no extension.
const copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// Query has the server send binary cells: by COPY or, since that takes no bound
// values, as the rows of a prepared statement. Types with no decoder are cast to text.
func (p postgres) Query(ctx context.Context, query string, args []any) (sqldb.Rows, error) {
	columns, err := p.describe(ctx, query)
	if err != nil {
		return nil, err
	}
	names, selected := make([]string, len(columns)), make([]string, len(columns))
	for i := range columns {
		c := &columns[i]
		names[i] = fmt.Sprintf("c%d", i)
		selected[i] = names[i]
		if c.Holds == sqldb.AnyNumber {
			selected[i] += "::numeric" // money's own text is as a locale shows it
		}
		if c.Decode = decoderOf(c.Field); c.Decode == nil && (c.Holds != sqldb.Typed || !c.Field.Kind().IsVariable()) {
			selected[i] += "::text"
		}
	}
	query = fmt.Sprintf("SELECT %s FROM (%s\n) AS q (%s)", strings.Join(selected, ", "), query, strings.Join(names, ", "))

	conn := p.conn.PgConn()
	if out := conn.Frontend(); len(args) == 0 {
		out.SendQuery(&pgproto3.Query{String: "COPY (" + query + ") TO STDOUT (FORMAT binary)"})
	} else {
		out.SendParse(&pgproto3.Parse{Query: query})
		out.SendBind(&pgproto3.Bind{Parameters: textArguments(args), ResultFormatCodes: []int16{pgproto3.BinaryFormat}})
		out.SendExecute(&pgproto3.Execute{})
		out.SendSync(&pgproto3.Sync{})
	}
	if err := conn.Frontend().Flush(); err != nil {
		return nil, err
	}
	// Watching the context once, not for each row, is most of the speed.
	unwatch := context.AfterFunc(ctx, func() { conn.Conn().Close() })
	return &postgresRows{conn: conn, columns: columns, unwatch: unwatch}, nil
}

func textArguments(args []any) [][]byte {
	texts := make([][]byte, len(args))
	for i, arg := range args {
		switch value := arg.(type) {
		case nil:
		case []byte:
			texts[i] = hex.AppendEncode([]byte(`\x`), value)
		default:
			texts[i] = fmt.Append([]byte{}, value)
		}
	}
	return texts
}

type postgresRows struct {
	conn    *pgconn.PgConn
	columns []sqldb.Column
	unwatch func() bool
	ended   bool
}

func (r *postgresRows) Columns() []sqldb.Column { return r.columns }

func (r *postgresRows) Fetch(cells *batch.Batch, most int) error {
	for size := 0; !r.ended && cells.Len < most && size < sqldb.MostBytes; {
		message, err := r.conn.ReceiveMessage(context.Background())
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			size += len(message.Data)
			if err := addTuple(cells, message.Data); err != nil {
				return err
			}
		case *pgproto3.DataRow:
			for i, value := range message.Values {
				if size += len(value); value == nil {
					cells.Columns[i].AppendNull()
				} else {
					cells.Columns[i].AppendBytes(value)
				}
			}
			cells.Len++
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ReadyForQuery:
			r.ended = true
		}
	}
	return nil
}

var errBadTuple = errors.New("the server sent a row that is not in COPY's binary format")

// addTuple adds the one row that the server sends in each message.
func addTuple(cells *batch.Batch, data []byte) error {
	if len(data) > 0 && data[0] == copyHeader[0] {
		data = bytes.TrimPrefix(data, []byte(copyHeader))
	}
	if string(data) == copyTrailer {
		return nil
	}
	if len(data) < 2 || int(binary.BigEndian.Uint16(data)) != len(cells.Columns) {
		return errBadTuple
	}
	data = data[2:]
	for _, c := range cells.Columns {
		if len(data) < 4 {
			return errBadTuple
		}
		size := int(int32(binary.BigEndian.Uint32(data)))
		switch data = data[4:]; {
		case size < 0:
			c.AppendNull()
		case size > len(data):
			return errBadTuple
		default:
			c.AppendBytes(data[:size])
			data = data[size:]
		}
	}
	cells.Len++
	return nil
}

// Close drops a connection that is still in the middle of its rows.
func (r *postgresRows) Close() error {
	if r.unwatch() && r.ended {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return r.conn.Close(ctx)
}

type decoder = func(cells, out *batch.Column, faults []batch.Fault) []batch.Fault

// decoderOf returns nil for a field that is read from its text, or needs no decoding.
func decoderOf(f *schema.Field) decoder {
	big := binary.BigEndian
	switch kind := f.Kind(); {
	case kind == schema.KindBool:
		return decodeEach(f, func(cell []byte) (bool, string) { return cell[0] != 0, "" })
	case kind == schema.KindInt16:
		return decodeEach(f, func(cell []byte) (uint16, string) { return big.Uint16(cell), "" })
	case kind == schema.KindInt32, kind == schema.KindFloat32:
		return decodeEach(f, func(cell []byte) (uint32, string) { return big.Uint32(cell), "" })
	case kind == schema.KindInt64, kind == schema.KindFloat64:
		return decodeEach(f, func(cell []byte) (uint64, string) { return big.Uint64(cell), "" })
	case kind == schema.KindDate:
		return decodeEach(f, decodeDate)
	case kind == schema.KindTime && !f.Timezone:
		return decodeEach(f, decodeTime)
	case kind == schema.KindTimestamp:
		return decodeEach(f, decodeTimestamp)
	case isShortDecimal(f):
		return decodeEach(f, func(cell []byte) (batch.Int128, string) { return decodeNumeric(cell, f.Scale) })
	}
	return nil
}

// decodeEach applies a function that returns a value, or else words what it found.
func decodeEach[T batch.Fixed](f *schema.Field, decode func(cell []byte) (T, string)) decoder {
	kind := f.Kind()
	return func(cells, out *batch.Column, faults []batch.Fault) []batch.Fault {
		out.Reset(kind, cells.Len)
		out.CopyNulls(cells)
		values := batch.Values[T](out)
		for row := range values {
			cell := cells.Bytes(row)
			if len(cell) == 0 {
				continue
			}
			var found string
			if values[row], found = decode(cell); found != "" {
				out.SetNull(row)
				faults = append(faults, batch.Fault{Row: row, Column: f.Name, Reason: "got " + found + ", want " + f.TypeName()})
			}
		}
		return faults
	}
}
