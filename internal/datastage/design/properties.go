package design

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/penstock-etl/penstock/schema"
)

// formatProperties names the property that holds the text form of each kind.
var formatProperties = map[schema.Kind]string{
	schema.KindDate: "date_format", schema.KindTime: "time_format", schema.KindTimestamp: "timestamp_format",
}

// ApplyFormat gives a date, time or timestamp its own text form, or else that of its file.
func (c *Column) ApplyFormat(f *schema.Field, file Settings) error {
	name, temporal := formatProperties[f.Kind()]
	written := cmp.Or(c.Properties.Text(name), file.Text(name))
	if !temporal || written == "" || IsISO(written) {
		return nil
	}
	var err error
	if f.Format, err = Codes(written); err != nil {
		return fmt.Errorf("column %s: %w", c.Name, err)
	}
	return nil
}

// ApplyGenerator gives a field the options that tell a generator how to fill it.
func (c *Column) ApplyGenerator(f *schema.Field) {
	g, ordered := &f.Generator, !f.Kind().IsVariable()
	for _, cycle := range c.Properties.All("cycle") {
		for _, value := range cycle.Below.All("value") {
			g.CycleValues = append(g.CycleValues, value.Value)
		}
		if ordered {
			g.CycleInitialValue, g.CycleIncrement = onePartition(cycle.Below.Text("init")), onePartition(cycle.Below.Text("incr"))
			g.CycleLimit = onePartition(cycle.Below.Text("limit"))
		}
	}
	for _, random := range c.Properties.All("random") {
		g.GenerateType = "random"
		g.RandomSeed, _ = strconv.ParseInt(random.Below.Text("seed"), 10, 64) // "part" is partition 0
		g.RandomSigned = random.Below.On("signed") && f.Kind().IsNumber() && !f.Unsigned
		if ordered {
			g.RandomLimit = onePartition(random.Below.Text("limit"))
		}
	}
	if f.Kind() == schema.KindText {
		g.Alphabet = c.Properties.Text("alphabet")
	}
	if f.Nullable {
		g.PercentNull, _ = strconv.ParseFloat(c.Properties.Text("nulls"), 64)
		g.NullSeed, _ = strconv.ParseInt(c.Properties.Text("nullseed"), 10, 64)
	}
	if f.Kind().IsTemporal() {
		countFromEpoch(f, c.Properties.Text("epoch"))
	}
}

// onePartition gives the words for a partition's number and count their values in a single partition.
func onePartition(value string) string {
	return cmp.Or(map[string]string{"part": "0", "partcount": "1"}[value], value)
}

// countFromEpoch turns the counts of days or seconds that DataStage generates from into values.
func countFromEpoch(f *schema.Field, epoch string) {
	start, err := time.Parse(time.DateOnly, epoch)
	if err != nil {
		start = time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if f.CycleInitialValue == "" && f.Kind() != schema.KindTime {
		f.CycleInitialValue = "0"
	}
	for _, value := range []*string{&f.CycleInitialValue, &f.CycleLimit, &f.RandomLimit} {
		count, err := strconv.ParseInt(*value, 10, 32)
		switch {
		case err != nil:
		case f.Kind() == schema.KindTime:
			*value = start.Add(time.Duration(count) * time.Second).Format(time.TimeOnly)
		default:
			*value = start.AddDate(0, 0, int(count)).Format(time.DateOnly)
		}
	}
}

// propertiesOf is the reverse of [Column.ApplyFormat] and [Column.ApplyGenerator].
func propertiesOf(f *schema.Field) (properties Settings) {
	add := func(to *Settings, name, value string) {
		if value != "" && value != "0" || value == "0" && (name == "incr" || name == "init" || name == "limit") {
			to.Add(name, value)
		}
	}
	if f.Format != "" {
		properties.Add(formatProperties[f.Kind()], Tags(f.Format))
	}
	var cycle, random Settings
	add(&cycle, "init", f.CycleInitialValue)
	add(&cycle, "incr", f.CycleIncrement)
	add(&cycle, "limit", f.CycleLimit)
	for _, value := range f.CycleValues {
		cycle.Add("value", value)
	}
	if len(cycle) > 0 {
		properties.Add("cycle", "").Below = cycle
	}
	add(&random, "limit", f.RandomLimit)
	add(&random, "seed", strconv.FormatInt(f.RandomSeed, 10))
	if f.RandomSigned {
		random.Add("signed", "signed")
	}
	if len(random) > 0 {
		properties.Add("random", "").Below = random
	} else if f.GenerateType == "random" {
		properties.Add("random", "random")
	}
	add(&properties, "alphabet", f.Alphabet)
	add(&properties, "nulls", strconv.FormatFloat(f.PercentNull, 'f', -1, 64))
	add(&properties, "nullseed", strconv.FormatInt(f.NullSeed, 10))
	return properties
}
