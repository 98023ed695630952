package object

import "slices"

// Set is set or frozenset. Its table has the layout of CPython's and grows when that would, because
// the order of a set of numbers is fixed there, and scripts come to rely on it.
type Set struct {
	Base
	slots      []setSlot // nil while empty, else a power of two of them
	used, fill int       // fill also counts the removed
	finger     int       // where pop resumes
	frozen     bool
}

type setSlot struct {
	hash    int64
	key     Value
	removed bool
}

const smallestSet = 8

// Truth reports whether the set has items.
func (s *Set) Truth() Bool { return s.used > 0 }

// probe returns the slot that holds key, or else the one in which it belongs. The sequence is ten
// adjacent slots, then a jump. A nil key is taken to be absent.
func (s *Set) probe(hash int64, key Value) *setSlot {
	var vacated *setSlot
	mask, perturb := uint64(len(s.slots)-1), uint64(hash)
	for i := perturb & mask; ; i = (5*i + 1 + perturb) & mask {
		last := i
		if i+9 <= mask {
			last += 9
		}
		for j := i; j <= last; j++ {
			switch slot := &s.slots[j]; {
			case slot.removed:
				vacated = slot
			case slot.key == nil && vacated != nil:
				return vacated
			case slot.key == nil || key != nil && slot.hash == hash && Same(slot.key, key):
				return slot
			}
		}
		perturb >>= 5
	}
}

func (s *Set) holds(item setSlot) bool { return s.used > 0 && s.probe(item.hash, item.key).key != nil }

func slotFor(item Value) setSlot { return setSlot{hash: Hash(item), key: item} }

func (s *Set) insert(item setSlot) {
	if s.slots == nil {
		s.resize(0)
	}
	slot := s.probe(item.hash, item.key)
	if slot.key != nil {
		return
	}
	if !slot.removed {
		s.fill++
	}
	*slot = item
	if s.used++; 5*s.fill >= 3*(len(s.slots)-1) {
		s.regrow()
	}
}

func (s *Set) remove(item setSlot) bool {
	found := s.holds(item)
	if found {
		*s.probe(item.hash, item.key) = setSlot{removed: true}
		s.used--
	}
	return found
}

func (s *Set) regrow() {
	if CheckItems(s.used); s.used > 50000 {
		s.resize(2 * s.used)
	} else {
		s.resize(4 * s.used)
	}
}

func (s *Set) resize(above int) {
	size, items := smallestSet, s.items()
	for size <= above {
		size *= 2
	}
	s.slots, s.fill = make([]setSlot, size), s.used
	for _, item := range items {
		*s.probe(item.hash, nil) = item
	}
}

func (s *Set) items() []setSlot {
	items := make([]setSlot, 0, s.used)
	for _, slot := range s.slots {
		if slot.key != nil {
			items = append(items, slot)
		}
	}
	return items
}

func (s *Set) makeRoom(more int) {
	if 5*(s.fill+more) >= 3*(max(len(s.slots), smallestSet)-1) {
		s.resize(2 * (s.used + more))
	} else if s.slots == nil {
		s.resize(0)
	}
}

// Add adds an item.
func (s *Set) Add(item Value) { s.insert(slotFor(item)) }

// slotsOf returns the items of any iterable with their hashes.
func slotsOf(iterable Value) []setSlot {
	if other, ok := iterable.(*Set); ok {
		return other.items()
	}
	var items []setSlot
	for _, item := range Items(iterable) {
		items = append(items, slotFor(item))
	}
	return items
}

func (s *Set) update(iterable Value) {
	if TypeOf(iterable) == DictType {
		s.makeRoom(Len(iterable))
	} else if other, ok := iterable.(*Set); ok && other != s {
		if s.makeRoom(other.used); s.fill == 0 && len(s.slots) == len(other.slots) && other.fill == other.used {
			s.slots, s.used, s.fill = slices.Clone(other.slots), other.used, other.used
			return
		}
	}
	for _, item := range slotsOf(iterable) {
		s.insert(item)
	}
}

// NewSet returns a set of the items of an iterable.
func NewSet(iterable Value) *Set {
	s := &Set{}
	s.update(iterable)
	return s
}

func (s *Set) copy() *Set {
	c := NewSet(s)
	c.frozen = s.frozen
	return c
}

// selected returns the items that are, or are not, in s.
func (s *Set) selected(items []setSlot, present bool) *Set {
	result := &Set{}
	for _, item := range items {
		if s.holds(item) == present {
			result.insert(item)
		}
	}
	return result
}

// combine is a union, intersection, difference or symmetric difference with any iterable.
func (s *Set) combine(op Op, iterable Value) (result *Set) {
	switch other, isSet := iterable.(*Set); {
	case op == And && isSet && other.used > s.used:
		result = other.selected(s.items(), true)
	case op == And:
		result = s.selected(slotsOf(iterable), true)
	case op == Sub && isSet && s.used/4 <= other.used:
		result = other.selected(s.items(), false)
	case op == Xor:
		result = NewSet(iterable)
		result.absorb(op, s)
	default:
		result = s.copy()
		result.absorb(op, iterable)
	}
	result.frozen = s.frozen
	return result
}

// absorb is combine in place.
func (s *Set) absorb(op Op, iterable Value) {
	switch op {
	case Or:
		s.update(iterable)
	case And:
		*s = *s.combine(op, iterable)
	case Sub:
		for _, item := range slotsOf(iterable) {
			s.remove(item)
		}
		if s.fill-s.used > (len(s.slots)-1)/4 {
			s.regrow()
		}
	default:
		for _, item := range asSet(iterable).items() {
			if !s.remove(item) {
				s.insert(item)
			}
		}
	}
}

func (s *Set) pop() Value {
	if s.used == 0 {
		panic(KeyError.Errorf("pop from an empty set"))
	}
	for ; ; s.finger++ {
		if s.finger &= len(s.slots) - 1; s.slots[s.finger].key != nil {
			item := s.slots[s.finger]
			s.remove(item)
			return item.key
		}
	}
}
