package calendar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	offsetSyntax = regexp.MustCompile(`^(?i:(?:UTC|GMT) ?)?([+-])(\d\d?)(?::?([0-5]\d)(?::([0-5]\d))?)?$`)
	zoneWord     = regexp.MustCompile(`[a-z]+`)
)

// ZoneName returns the name under which the ledger records a zone: "" for nil
// and [time.Local], "UTC", an offset such as "+08:00" for a zone whose offset
// never changes, and otherwise the IANA name.
func ZoneName(zone *time.Location) string {
	if zone == nil || zone == time.Local {
		return ""
	}
	// A fixed zone's own name is arbitrary ("CST"), and cannot be loaded again.
	longAgo := Date(1000, time.January, 1).In(zone)
	if _, firstChange := longAgo.ZoneBounds(); !firstChange.IsZero() {
		return zone.String()
	}
	_, seconds := longAgo.Zone()
	return offsetName(seconds)
}

func offsetName(seconds int) string {
	if seconds == 0 {
		return "UTC"
	}
	sign := '+'
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	name := fmt.Sprintf("%c%02d:%02d", sign, seconds/3600, seconds/60%60)
	if seconds%60 != 0 {
		name += fmt.Sprintf(":%02d", seconds%60)
	}
	return name
}

// LoadZone undoes [ZoneName], and also takes what people type: "utc", "UTC+8"
// (east of Greenwich), "+0530", "asia/shanghai", "local".
func LoadZone(name string) (*time.Location, error) {
	name = clean(name)
	if name == "" || strings.EqualFold(name, "local") {
		return time.Local, nil
	}
	if zone, ok := parseOffset(name); ok {
		return zone, nil
	}
	for _, spelling := range []string{name, capitalise(name), strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %.64q: use an IANA name such as Asia/Shanghai, UTC, or an offset such as +08:00", name)
}

func parseOffset(text string) (*time.Location, bool) {
	switch strings.ToUpper(text) {
	case "Z", "UTC", "GMT", "ETC/UTC":
		return time.UTC, true
	}
	m := offsetSyntax.FindStringSubmatch(text)
	if m == nil || number(m[2]) > 23 {
		return nil, false
	}
	seconds := number(m[2])*3600 + number(m[3])*60 + number(m[4])
	if m[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone(offsetName(seconds), seconds), true
}

// capitalise spells a name the way that nearly all IANA names are spelled.
func capitalise(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), " ", "_")
	return zoneWord.ReplaceAllStringFunc(name, func(word string) string {
		switch word {
		case "of", "es", "au":
			return word
		case "us", "gmt":
			return strings.ToUpper(word)
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
}

// number returns the value of a few digits, and 0 for an absent regexp group.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// clean drops the white space and byte order mark that files add around a value,
// and makes plain the spaces within it: some locales put a no-break one before PM.
func clean(text string) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(text, "\uFEFF")), " ")
}
