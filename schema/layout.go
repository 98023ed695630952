package schema

// Layout places a field in the records of a fixed-width file.
type Layout struct {
	Start    int     `option:"start" help:"Fixed width: the field's first position in the record, from 1. Without it, the field follows the one before."`
	Width    int     `option:"width" help:"Fixed width: the positions that the field takes."`
	Storage  Storage `option:"storage" choices:"text,zoned,packed,binary" help:"Fixed width: how a value is held; text unless set. In COBOL's terms the others are DISPLAY, COMP-3 and COMP."`
	Sign     Sign    `option:"sign" choices:"trailing,leading,trailing_separate,leading_separate,none" help:"Fixed width: where a zoned number has its sign; trailing unless set. With none, a zoned or packed number has no sign."`
	Align    string  `option:"align" choices:"left,right" help:"Fixed width: the side that a text keeps to. Unless set, numbers keep to the right and all else to the left."`
	ZeroFill bool    `option:"zero_fill" help:"Fixed width: whether a number that is written as text gets zeros before it, rather than spaces."`
}

// Storage is how a fixed-width record holds a value.
type Storage string

// The ways of holding a value. All but the first imply a number's point by its scale.
const (
	// StoreText is characters, as in a delimited file.
	StoreText Storage = "text"
	// StoreZoned is a character for each digit.
	StoreZoned Storage = "zoned"
	// StorePacked is two digits in each byte, and the sign in the last half.
	StorePacked Storage = "packed"
	// StoreBinary is a big-endian integer, or a binary field's own bytes.
	StoreBinary Storage = "binary"
)

// Sign is where a zoned number has its sign.
type Sign string

// The places of a sign: punched over a digit, a character of its own, or nowhere.
const (
	SignTrailing         Sign = "trailing"
	SignLeading          Sign = "leading"
	SignTrailingSeparate Sign = "trailing_separate"
	SignLeadingSeparate  Sign = "leading_separate"
	SignNone             Sign = "none"
)

// Start sets the field's first position in a fixed-width record, from 1.
func Start(position int) Option { return func(f *Field) { f.Start = position } }

// Width sets the positions that the field takes in a fixed-width record.
func Width(positions int) Option { return func(f *Field) { f.Width = positions } }

// Stored says how a fixed-width record holds the field's values.
func Stored(how Storage) Option { return func(f *Field) { f.Storage = how } }

// Signed says where a zoned or packed number has its sign.
func Signed(where Sign) Option { return func(f *Field) { f.Sign = where } }
