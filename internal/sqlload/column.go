package sqlload

import (
	"cmp"
	"math"
	"regexp"
	"strings"
)

// A class is how a column's values are checked.
type class uint8

const (
	otherClass class = iota // the database reads it from text
	textClass
	bytesClass
	boolClass
	integerClass
	floatClass
	decimalClass
	dateClass
	wallClass    // a date and a time, with no zone
	instantClass // with one
	clockClass   // a time of day, or an interval
	uuidClass
	arrayClass
	looseClass // SQLite stores a text here as a number if it looks like one
)

// unbounded is a size that the column does not limit.
const unbounded = math.MaxInt32

type column struct {
	index  int
	name   string
	folded string
	quoted string
	class  class

	min, max    int64          // of an integer
	unsigned64  bool           // it goes past max, to that of a uint64
	single      bool           // a float of 32 bits
	length      int            // of a text, in characters
	maxBytes    int            // of a text or bytes
	padded      bool           // shorter bytes would get zeros
	whole       int            // digits before the point
	places      int            // digits after it, also of a second
	significant int            // digits in all
	choices     []string       // of a MySQL enum, which would take a number for one's place
	several     bool           // it is a set of those
	element     *column        // of an array
	clock       *regexp.Regexp // matches the texts that a clock column reads in only one way
	noZeroTime  bool           // the driver would send Go's zero time as no date at all

	hasDefault  bool
	generated   bool   // it cannot be written
	hasSequence bool   // its default is new each time: the next number, or a random one
	required    bool   // it is NOT NULL, in MySQL but not MariaDB
	zeroIsNext  bool   // MySQL stores the next number of its sequence in place of a zero
	guarded     bool   // a unique index depends on it
	inCondition bool   // through its WHERE
	noUnion     bool   // MariaDB would change its values in a relation that is made with UNION
	obstacle    string // why no value can be shown to fit

	cast   string // PostgreSQL's name of its type, with no size
	binary binaryFormat
}

// A described column is a row of a catalog's query.
type described struct {
	name, typeName, declared           string
	size, scale                        int64 // -1 if there is none
	hasDefault, hasSequence, generated bool
}

func newColumn(index int, d described) *column {
	return &column{
		index: index, name: d.name, folded: folded(d.name), hasDefault: d.hasDefault, hasSequence: d.hasSequence, generated: d.generated,
		length: unbounded, maxBytes: unbounded, whole: unbounded, places: unbounded, significant: unbounded,
	}
}

func (c *column) setInteger(bits int, unsigned bool) {
	c.class, c.min, c.max = integerClass, math.MinInt64>>(64-bits), math.MaxInt64>>(64-bits)
	if unsigned {
		c.min, c.max, c.unsigned64 = 0, c.max<<1|1, bits == 64
	}
	if c.unsigned64 {
		c.max = math.MaxInt64
	}
}

func (c *column) setDecimal(precision, scale int64) {
	c.class, c.whole, c.places = decimalClass, int(precision-scale), int(scale)
}

// setPostgres takes the type's modifier for its size.
func (c *column) setPostgres(d described) {
	c.cast, c.binary = d.declared, binaryFormats[d.typeName]
	if element, isArray := strings.CutPrefix(d.typeName, "_"); isArray {
		d.typeName, c.class, c.element = element, arrayClass, newColumn(0, d)
		c.element.setPostgres(d)
		return
	}
	switch d.typeName {
	case "name":
		c.class, c.maxBytes = textClass, 63
	case "int2", "int4", "int8":
		c.setInteger(8*int(d.typeName[3]-'0'), false)
	case "float4", "float8":
		c.class, c.single = floatClass, d.typeName == "float4"
	case "numeric":
		c.class = decimalClass
		if modifier := d.size - 4; modifier >= 0 {
			c.setDecimal(modifier>>16, modifier<<53>>53) // the scale is signed, in 11 bits
		}
	case "money":
		c.setDecimal(19, 2)
	case "text", "citext", "varchar", "bpchar":
		c.class = textClass
		if d.size >= 4 {
			c.length = int(d.size - 4)
		}
	case "timestamp", "timestamptz", "time", "timetz", "interval":
		c.class = cmp.Or(map[string]class{"timestamp": wallClass, "timestamptz": instantClass}[d.typeName], clockClass)
		if d.size >= 0 {
			c.places = int(d.size & 0xffff)
		}
		c.clock = clocks[d.typeName]
		if fields := d.size >> 16; fields > 0 && fields != 0x7fff {
			c.obstacle = "an interval of some fields drops the others unseen: make it a plain interval"
		}
	default:
		c.class = map[string]class{"bool": boolClass, "date": dateClass, "bytea": bytesClass, "uuid": uuidClass}[d.typeName]
	}
}

const clockPattern = `^-?\d+:\d\d(:\d\d(\.\d+)?)?`

var clocks = map[string]*regexp.Regexp{
	"time": regexp.MustCompile(clockPattern + `$`), "timetz": regexp.MustCompile(clockPattern + ` ?(Z|[+-][\d:]+)$`),
	"interval": regexp.MustCompile(`[:a-zA-Z]`), // a bare number has no unit
}

// takesWords reports whether the column is for names rather than numbers.
func (c *column) takesWords() bool {
	return c.class == textClass || c.class == otherClass || c.class == looseClass
}

var mysqlIntegers = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

func (c *column) setMySQL(d described) {
	c.required = strings.Contains(d.declared[strings.LastIndexByte(d.declared, ')')+1:], " required ") && !c.hasSequence
	switch name := d.typeName; {
	case mysqlIntegers[name] > 0:
		c.setInteger(mysqlIntegers[name], strings.Contains(d.declared, "unsigned"))
		c.zeroIsNext = strings.HasSuffix(d.declared, "auto_increment")
	case name == "bit":
		c.setInteger(int(d.size), true)
		c.noUnion = true
	case name == "year":
		c.class, c.min, c.max = integerClass, 1901, 2155
	case name == "decimal":
		c.setDecimal(d.size, d.scale)
	case name == "float" || name == "double":
		c.class, c.single = floatClass, name == "float"
		if d.scale >= 0 {
			c.whole, c.places = int(d.size-d.scale), int(d.scale)
		}
	case name == "time":
		c.class, c.places, c.clock = clockClass, int(d.scale), clocks[name]
	case name == "date":
		c.class = dateClass
	case name == "datetime" || name == "timestamp":
		c.class, c.places, c.noZeroTime = instantClass, int(d.scale), true // the driver knows which zone the application keeps
	case name == "char" || name == "varchar":
		c.class, c.length = textClass, int(d.size)
	case strings.HasSuffix(name, "text") && strings.Contains(d.declared, " utf8"):
		c.class, c.maxBytes = textClass, int(min(d.size, unbounded))
	case strings.HasSuffix(name, "text"):
		c.class, c.length = textClass, int(min(d.size, unbounded))
	case strings.HasSuffix(name, "blob") || strings.HasSuffix(name, "binary"):
		c.class, c.maxBytes, c.padded = bytesClass, int(min(d.size, unbounded)), name == "binary"
	case name == "enum" || name == "set":
		c.several = name == "set"
		list := d.declared[len(name+"('"):strings.LastIndex(d.declared, "')")]
		for choice := range strings.SplitSeq(list, "','") {
			c.choices = append(c.choices, strings.NewReplacer("''", "'", `\\`, `\`).Replace(choice))
		}
	default:
		c.noUnion = name != "json"
	}
}

// setSQLite follows the rules by which SQLite converts what it stores, in their order.
func (c *column) setSQLite(d described) {
	declared := strings.ToUpper(d.declared)
	has := func(word string) bool { return strings.Contains(declared, word) }
	switch {
	case has("INT"):
		c.setInteger(64, false)
	case has("CHAR") || has("CLOB") || has("TEXT"):
		c.class = textClass
	case has("BLOB") || declared == "" || declared == "ANY":
	case has("REAL") || has("FLOA") || has("DOUB"): //nolint:misspell // as SQLite has it
		c.class = floatClass
	case has("BOOL"):
		c.class = boolClass
	case declared == "DATE":
		c.class = dateClass
	case has("DEC") || has("NUM"):
		c.class, c.significant = decimalClass, 15 // it becomes a float
	default:
		c.class = looseClass
	}
}
