package typed

// Setting is text arguments that must be parsed before use, such as a pattern
// or a format. Constant ones are parsed once, when the expression is checked;
// others once for each distinct value. Each kernel needs its own copy.
type Setting[T any] struct {
	args  []int
	parse func(texts []string) (T, error)

	constant bool
	value    T
	key      []byte
	known    map[string]T
}

// ArgumentError is a mistake that lies in one argument of a call.
type ArgumentError struct {
	Index int
	Err   error
}

func (e *ArgumentError) Error() string { return e.Err.Error() }

// NewSetting returns the setting that the arguments at some indexes spell.
// One that is NULL, or was left out, is passed to parse as empty text.
func NewSetting[T any](args []*Node, parse func(texts []string) (T, error), indexes ...int) (Setting[T], error) {
	s := Setting[T]{args: indexes, parse: parse}
	texts := make([]string, len(indexes))
	for i, index := range indexes {
		if index >= len(args) {
			continue
		}
		value := args[index].Constant()
		if value == nil || value.IsNull(0) {
			return s, nil
		}
		texts[i] = value.Text(0)
	}
	var err error
	if s.value, err = parse(texts); err != nil {
		return s, &ArgumentError{indexes[0], err}
	}
	s.constant = true
	return s, nil
}

// Constant returns the parsed value if it is the same for every row.
func (s *Setting[T]) Constant() (T, bool) { return s.value, s.constant }

// At returns the parsed value for a row, or fails the row.
func (s *Setting[T]) At(c *Call, row int) (T, bool) {
	if s.constant {
		return s.value, true
	}
	return s.lookUp(c, row)
}

func (s *Setting[T]) lookUp(c *Call, row int) (T, bool) {
	const separator, mostKnown = 0xff, 1024 // the byte is in no UTF-8 text
	s.key = s.key[:0]
	for _, index := range s.args {
		s.key = append(append(s.key, c.TextOrEmpty(index, row)...), separator)
	}
	value, ok := s.known[string(s.key)]
	if ok {
		return value, true
	}
	texts := make([]string, len(s.args))
	for i, index := range s.args {
		texts[i] = string(c.TextOrEmpty(index, row))
	}
	value, err := s.parse(texts)
	if err != nil {
		c.Fail(row, err)
		return value, false
	}
	if s.known == nil || len(s.known) == mostKnown {
		s.known = map[string]T{}
	}
	s.known[string(s.key)] = value
	return value, true
}

// TextOrEmpty is like [Call.Text], but gives nothing for an argument that is NULL or left out.
func (c *Call) TextOrEmpty(arg, row int) []byte {
	if arg >= len(c.Args) || c.Args[arg].IsNull(row) {
		return nil
	}
	return c.Text(arg, row)
}
