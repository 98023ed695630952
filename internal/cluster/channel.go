package cluster

import (
	"bytes"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// route tells where the rows of a channel go.
type route int

const (
	stored   route = iota // to files in the shared folder
	stay                  // to the task of the same number
	inTurn                // to the tasks that one of several inputs gets
	hashed                // by a hash of the key
	ranged                // by the range that the key is in
	homeward              // to the task that the row's place names
)

// placeBits are the low bits of a place, which number the rows of one task.
// The others number the tasks of one input after another.
const placeBits = 40

// channel carries the rows of one link from a unit to another.
type channel struct {
	ID    int
	Route route
	// Keys are those of a hashed, ranged or sampled channel. Without any, the
	// first column is the key.
	Keys    []stage.Key
	Sampled bool
	Bounds  [][]byte
	// Side numbers the channel among the inputs of one stage, whose keys are KeyFields.
	// A homeward channel has a place column for each of Sides inputs.
	Side, Sides int
	KeyFields   []fields
	// Files hold a stored channel. Shared gives each task a share of it, and not all.
	Files  []string
	Shared bool

	from, to *fragment // nil for the driver
	sender   *unit
	edge     *plan.Edge // the link on the driver
	schema   *schema.Schema
	samples  []*channel // whose sampled keys give the bounds
	sampled  []Sample
}

// keysOf returns a function that gives the key of each row.
func (c *channel) keysOf(s *schema.Schema) (func(*batch.Batch) *batch.Column, error) {
	if c.Keys == nil {
		return func(b *batch.Batch) *batch.Column { return b.Columns[0] }, nil
	}
	parts := key.Needed(s, c.Keys)
	for i := range parts {
		alike := []*key.Part{&parts[i]}
		for side, keyFields := range c.KeyFields {
			if side != c.Side {
				alike = append(alike, &key.Part{Field: (*schema.Field)(keyFields[i]), Caseless: parts[i].Caseless})
			}
		}
		if len(alike) > 1 {
			if err := key.Match(alike...); err != nil {
				return nil, err
			}
		}
	}
	return key.NewEncoder(parts).Encode, nil
}

// taskOf returns the task that a row with this key goes to.
func (c *channel) taskOf(k []byte, tasks int) int {
	if c.Route == hashed {
		// Its own seed keeps the share of one task from clustering in that task's hash table.
		return int(xxh3.HashSeed(k, 0x5a) % uint64(tasks))
	}
	return sort.Search(len(c.Bounds), func(i int) bool { return bytes.Compare(k, c.Bounds[i]) < 0 })
}

// Sample is keys taken evenly from one task's rows, one for each Weight rows.
type Sample struct {
	Keys   [][]byte
	Weight int64

	seen int64
}

func (s *Sample) add(keys *batch.Column) {
	const mostKeys, longestKey = 512, 256 // a key's beginning is as good a bound
	s.Weight = max(s.Weight, 1)
	for row := range keys.Len {
		if s.seen++; s.seen%s.Weight != 0 {
			continue
		}
		k := keys.Bytes(row)
		if s.Keys = append(s.Keys, slices.Clone(k[:min(len(k), longestKey)])); len(s.Keys) == mostKeys {
			for i := range mostKeys / 2 {
				s.Keys[i] = s.Keys[2*i+1]
			}
			s.Keys, s.Weight = s.Keys[:mostKeys/2], 2*s.Weight
		}
	}
}

// boundsOf returns the keys at which the second and each later task start.
func boundsOf(sampled []*channel, tasks int) (bounds [][]byte) {
	type weighted struct {
		key    []byte
		weight int64
	}
	var all []weighted
	var total, before int64
	for _, c := range sampled {
		for _, s := range c.sampled {
			for _, k := range s.Keys {
				all, total = append(all, weighted{k, s.Weight}), total+s.Weight
			}
		}
	}
	slices.SortFunc(all, func(a, b weighted) int { return bytes.Compare(a.key, b.key) })
	for _, each := range all {
		for before*int64(tasks) >= int64(len(bounds)+1)*total {
			bounds = append(bounds, each.key)
		}
		before += each.weight
	}
	return bounds
}
