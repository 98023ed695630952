package jsonfile

import (
	"bytes"
	"strconv"
	"time"

	"github.com/penstock-etl/penstock/batch"
)

// appendEpoch adds the timestamp that is a number of some unit after 1970. It reports false if there is none.
func appendEpoch(dst, number []byte, unit string) (_ []byte, ok bool) {
	zeros := ""
	switch unit {
	case "seconds":
		zeros = "000000"
	case "milliseconds":
		zeros = "000"
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	if fraction = bytes.TrimRight(fraction, "0"); len(fraction) > len(zeros) {
		return dst, false
	}
	var room [32]byte
	digits := append(append(append(room[:0], whole...), fraction...), zeros[len(fraction):]...)
	micros, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil || micros < batch.MinTimestamp || micros > batch.MaxTimestamp {
		return dst, false
	}
	return time.UnixMicro(micros).UTC().AppendFormat(dst, time.DateTime+".999999"), true
}
