package dialect

// A template is an expression in our language, in which $a to $e are the
// arguments. These pseudo-functions translate an argument further:
//
//	text($a)                  as DataStage turns a value into text
//	date_codes($b)            a format; without an argument, the job's own
//	time_codes, timestamp_codes  likewise
//	join($a, $b)              concatenation
//	weekday($b)               the number of a day's name, from Monday
//	strict(f($a, $b))         the call, or NULL if an argument is
//	rounded($a, $b)           $a, for a field that rounds in the mode $b

// systemVariables holds the templates of the names that need no job to mean something.
var systemVariables = map[string]string{
	"@TRUE": "TRUE", "@FALSE": "FALSE", "@NULL": "NULL", "@PARTITIONNUM": "0", "@NUMPARTITIONS": "1",
	"@DATE": "cast(sysdate(), 'date')", "@TIME": "cast(date_trunc(systimestamp(), 'SS'), 'time')",
	"@YEAR": "mod(year(sysdate()), 100)", "@YEAR4": "year(sysdate())", "@MONTH": "month(sysdate())", "@DAY": "day_in_month(sysdate())",
	"DSJOBSTARTDATE": "to_char(sysdate(), 'YYYY-MM-DD')", "DSJOBSTARTTIME": "to_char(systimestamp(), 'HH24:MI:SS')",
	"DSJOBSTARTTIMESTAMP": "to_char(systimestamp(), 'YYYY-MM-DD HH24:MI:SS')",
}

// blanks is what DataStage's trimming functions remove.
const blanks = "' ' || chr(9)"

// functions holds the template of each function, under its name in lower case
// and the number of its arguments. A word after that picks by the last argument.
var functions = map[string]string{
	"isnull/1": "$a IS NULL", "isnotnull/1": "$a IS NOT NULL", "setnull/0": "NULL",
	"nulltoempty/1": "nvl(text($a), '')", "nulltozero/1": "nvl($a, 0)", "nulltovalue/2": "nvl($a, $b)",
	"handlenull/2": "nvl($a, $b)", "makenull/2": "nullif($a, $b)",

	"trim/1": "squeeze(text($a))", "trim/2": "squeeze(text($a), $b)", "trim/3 R": "squeeze(text($a), $b)",
	"trim/3 A": "replace_substr(text($a), $b, '')", "trim/3 L": "ltrim(text($a), $b)", "trim/3 T": "rtrim(text($a), $b)",
	"trim/3 B": "trim(text($a), $b)", "trim/3 D": "squeeze(text($a))",
	"trim/3 F": "ltrim(text($a), " + blanks + ")", "trim/3 E": "rtrim(text($a), " + blanks + ")",
	"trimf/1": "ltrim(text($a), " + blanks + ")", "trimb/1": "rtrim(text($a), " + blanks + ")",
	"trimleadingtrailing/1": "trim(text($a), " + blanks + ")",
	"compactwhitespace/1":   `regex_replace(text($a), '\\s+', ' ')`, "stripwhitespace/1": `regex_replace(text($a), '\\s+', '')`,
	"space/1": "repeat(' ', $a)", "str/2": "repeat(text($a), $b)", "padstring/3": "join($a, repeat(text($b), $c))",

	"[]/2": "right(text($a), $b)", "[]/3": "mid(text($a), $b, $c)", "[]/4": "field(text($a), $b, $c, $d)",
	"substrings/3": "mid(text($a), $b, $c)",
	"len/1":        "length(text($a))", "left/2": "left(text($a), $b)", "right/2": "right(text($a), $b)",
	"upcase/1": "upper(text($a))", "downcase/1": "lower(text($a))", "reverse/1": "reverse(text($a))",
	"dquote/1": `join('"', $a, '"')`, "squote/1": `join('\'', $a, '\'')`,
	"field/3": "field(text($a), $b, $c)", "field/4": "field(text($a), $b, $c, $d)",
	"index/3": "index_nth(text($a), text($b), $c)", "count/2": "count_substr(text($a), text($b))",
	"dcount/2":  "ifthenelse(length(text($a)) = 0, 0, count_substr(text($a), text($b)) + 1)",
	"convert/3": "translate(text($c), text($a), text($b))",
	"change/3":  "replace_substr(text($a), $b, $c)", "ereplace/3": "replace_substr(text($a), $b, $c)",
	"change/4": "replace_substr_ext(text($a), $b, $c, 1, $d)", "ereplace/4": "replace_substr_ext(text($a), $b, $c, 1, $d)",
	"change/5": "replace_substr_ext(text($a), $b, $c, $e, $d)", "ereplace/5": "replace_substr_ext(text($a), $b, $c, $e, $d)",
	"unichar/1": "chr($a)", "uniseq/1": "ascii(text($a))", "stringnumconcatenate/3": "join($a, left(text($b), $c))",
	"char/1": "chr($a)", "char/2": "chr($a)", "seq/1": "ascii(text($a))", "soundex/1": "soundex($a)",
	"alpha/1": `match_regex(text($a), '\\pL+')`, "alnum/1": `match_regex(text($a), '[\\pL0-9]+')`,
	"num/1":     `match_regex(text($a), ' *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *|')`,
	"compare/2": "decode($a < $b, -1, $a > $b, 1, $a = $b, 0, NULL)", "compare/3 L": "decode($a < $b, -1, $a > $b, 1, $a = $b, 0, NULL)",
	"comparenocase/2": "decode(upper($a) < upper($b), -1, upper($a) > upper($b), 1, upper($a) = upper($b), 0, NULL)",
	"contains/2":      "contains(text($a), $b)", "endswith/2": "ends_with(text($a), $b)", "startswith/2": "starts_with(text($a), $b)",
	"regexmatch/2": "match_regex(text($a), $b)", "regexreplace/3": "regex_replace(text($a), $b, $c)", "md5/1": "md5(text($a))",
	"ustringtostring/1": "$a", "stringtoustring/1": "$a", "ustringtostring/2": "$a", "stringtoustring/2": "$a",

	"stringtodate/1": "to_date(text($a), date_codes())", "stringtodate/2": "to_date(text($a), date_codes($b))",
	"stringtotime/1": "to_date(text($a), time_codes())", "stringtotime/2": "to_date(text($a), time_codes($b))",
	"stringtotimestamp/1": "to_date(text($a), timestamp_codes())", "stringtotimestamp/2": "to_date(text($a), timestamp_codes($b))",
	"datetostring/1": "to_char($a, date_codes())", "datetostring/2": "to_char($a, date_codes($b))",
	"timetostring/1": "to_char($a, time_codes())", "timetostring/2": "to_char($a, time_codes($b))",
	"timestamptostring/1": "to_char($a, timestamp_codes())", "timestamptostring/2": "to_char($a, timestamp_codes($b))",
	"decimaltodate/1": "to_date(lpad(cast($a, 'int'), 8, '0'), 'YYYYMMDD')",
	"decimaltodate/2": "to_date(lpad(cast($a, 'int'), length(date_codes($b)), '0'), date_codes($b))",
	"datetodecimal/1": "cast(to_char($a, 'YYYYMMDD'), 'int')", "datetodecimal/2": "cast(to_char($a, date_codes($b)), 'int')",
	"timestamptodate/1": "cast($a, 'date')", "timestamptotime/1": "cast($a, 'time')", "timestampfromdatetime/2": "concat_date_time($a, $b)",
	"stringtodecimal/1": "cast($a, 'decimal(76,20)')", "stringtodecimal/2": "rounded(cast($a, 'decimal(76,20)'), $b)",
	"dfloattodecimal/1": "$a", "dfloattodecimal/2": "rounded($a, $b)", "decimaltodecimal/1": "$a", "decimaltodecimal/2": "rounded($a, $b)",
	"decimaltostring/1": "text($a)", "decimaltostring/2 FIX_ZERO": "text($a)",
	"decimaltostring/2 SUPPRESS_ZERO": "zero_suppressed($a)", "decimaltostring/2 FIX_ZERO,SUPPRESS_ZERO": "zero_suppressed($a)",
	"decimaltodfloat/1": "cast($a, 'double')", "decimaltodfloat/2": "cast($a, 'double')",
	"asinteger/1": "cast($a, 'int')", "asdouble/1": "cast($a, 'double')", "asfloat/1": "cast($a, 'real')",
	"isvaliddate/1": "is_valid_date(text($a), date_codes())", "isvalidtime/1": "is_valid_time(text($a), time_codes())",
	"isvalidtimestamp/1": "is_valid_datetime(text($a), timestamp_codes())", "isvaliddecimal/1": "fits(text($a), 'decimal(76,20)')",

	"currentdate/0": "cast(sysdate(), 'date')", "currenttime/0": "cast(date_trunc(systimestamp(), 'SS'), 'time')",
	"currenttimestamp/0": "date_trunc(systimestamp(), 'SS')", "currenttimems/0": "cast(systimestamp(), 'time')", "currenttimestampms/0": "systimestamp()",
	"datefromcomponents/3": "make_date($a, $b, $c)", "datefromdayssince/1": "cast('1970-01-01', 'date') + $a",
	"datefromdayssince/2": "cast($b, 'date') + $a", "dateoffsetbydays/2": "cast($a, 'date') + $b",
	"dateoffsetbycomponents/4": "shift_months(cast($a, 'date'), $b * 12 + $c) + $d",
	"dayssincefromdate/2":      "date_diff(cast($b, 'date'), cast($a, 'date'), 'D')", "secondssincefromtimestamp/2": "date_diff($b, $a, 'S')",
	"timestampoffsetbyseconds/2": "$a + num_to_interval($b, 'S')", "timestampfromsecondssince/2": "cast($b, 'datetime') + num_to_interval($a, 'S')",
	"yearfromdate/1": "year($a)", "monthfromdate/1": "month($a)", "monthdayfromdate/1": "day_in_month($a)", "yeardayfromdate/1": "day_in_year($a)",
	"hoursfromtime/1": "hour($a)", "minutesfromtime/1": "minute($a)", "secondsfromtime/1": "second($a)",
	"midnightsecondsfromtime/1": "hour($a) * 3600 + minute($a) * 60 + second($a)",
	"daysinmonth/1":             "day_in_month(last_date($a))", "daysinyear/1": "day_in_year(make_date(year($a), 12, 31))",
	"juliandayfromdate/1": "date_diff(cast('2000-01-01', 'date'), cast($a, 'date'), 'D') + 2451545",
	"datefromjulianday/1": "cast('2000-01-01', 'date') + ($a - 2451545)",
	"weekdayfromdate/1":   "mod(day_in_week($a), 7)", "weekdayfromdate/2": "mod(day_in_week($a) + 7 - weekday($b), 7)",
	"nextweekdayfromdate/2":     "cast($a, 'date') + (7 - mod(day_in_week($a) + 7 - weekday($b), 7))",
	"previousweekdayfromdate/2": "cast($a, 'date') - (7 - mod(weekday($b) + 7 - day_in_week($a), 7))",

	"abs/1": "abs($a)", "fabs/1": "abs($a)", "floor/1": "floor($a)", "ceil/1": "ceil($a)", "neg/1": "-$a",
	"min/2": "strict(least($a, $b))", "max/2": "strict(greatest($a, $b))", "mod/2": "mod($a, $b)", "div/2": "cast($a / $b, 'int')",
	"pwr/2": "power($a, $b)", "sqrt/1": "sqrt($a)", "ln/1": "ln($a)", "log10/1": "log($a)", "exp/1": "exp($a)",
	"bitand/2": "bit_and($a, $b)", "bitor/2": "bit_or($a, $b)", "bitxor/2": "bit_xor($a, $b)",
}
