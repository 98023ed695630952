package xlsx

import "strings"

// look is what a number format shows of a number. The zero value is the number itself.
type look uint8

const (
	showsDate look = 1 << iota
	showsClock
	// showsElapsed is a length of time, such as [h]:mm.
	showsElapsed
)

func (b *workbook) readStyles(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	if err := b.decodePart(part, &styles); err != nil {
		return err
	}
	custom := map[int]look{}
	for _, f := range styles.Formats {
		custom[f.ID] = lookOf(f.Code)
	}
	for _, style := range styles.Cells {
		shown, ok := custom[style.ID]
		if !ok {
			shown = builtinLook(style.ID)
		}
		b.looks = append(b.looks, shown)
	}
	return nil
}

// builtinLook knows the formats that a workbook need not spell out, with those of East Asia and Thailand.
func builtinLook(id int) look {
	switch {
	case id == 22, id == 77:
		return showsDate | showsClock
	case id == 46, id == 79:
		return showsElapsed
	case 18 <= id && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return showsClock
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 81:
		return showsDate
	}
	return 0
}

// lookOf reads the first section of a format's code.
func lookOf(code string) (shown look) {
	code = strings.NewReplacer("general", "", "am/pm", "h", "a/p", "h").Replace(strings.ToLower(code))
	whole, months := code, false
	for code != "" && code[0] != ';' {
		c := code[0]
		switch code = code[1:]; c {
		case '"':
			_, code, _ = strings.Cut(code, `"`)
		case '\\', '_', '*':
			code = code[min(1, len(code)):]
		case '[':
			var inside string
			if inside, code, _ = strings.Cut(code, "]"); inside != "" && strings.Trim(inside, "hms") == "" {
				return showsElapsed
			}
		case '#', '0':
			// Programs write units without quotes, as in 0.00 USD, whose letters then say nothing.
			if c == '#' || shown == 0 && !months || strings.HasPrefix(code, ".0") && !strings.Contains(whole, ":") {
				return 0
			}
		case 'y', 'd':
			shown |= showsDate
		case 'h', 's':
			shown |= showsClock
		case 'm':
			months = true // or minutes, if there is a clock
		}
	}
	if months && shown == 0 {
		return showsDate
	}
	return shown
}
