package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ordo/ordo"
)

func normal(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func parseBool(text string) (bool, error) {
	switch normal(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseInt(text string) (int64, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(normal(text), "_", ""), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number of 64 bits; write it in digits alone, such as 1000", text)
	}
	return n, nil
}

// parsePositive is for the options in which the library reads 0 as "not said".
func parsePositive(text string) (int64, error) {
	n, err := parseInt(text)
	if err == nil && n < 1 {
		return 0, fmt.Errorf("%d is too low; use 1 or more", n)
	}
	return n, err
}

func parseStart(text string) (int64, error) {
	n, err := parseInt(text)
	switch {
	case err != nil:
		return 0, err
	case n == 0:
		return ordo.StartAtZero, nil
	case n == ordo.StartAtZero:
		return 0, fmt.Errorf("%d is too low for a start", n)
	}
	return n, nil
}

// ParseDuration reads a duration that is not negative, such as "1.5s" or "2 m".
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(normal(text), " ", ""))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration; give a number and a unit, such as 500ms, 3s, 5m or 24h", text)
	}
	return d, nil
}

func parseMonth(text string) (time.Month, error) {
	for _, layout := range []string{"1", "Jan", "January"} {
		if t, err := time.Parse(layout, normal(text)); err == nil {
			return t.Month(), nil
		}
	}
	return 0, fmt.Errorf("%q is not a month; use 1 to 12, or a name such as April", text)
}

func parseTimeOfDay(text string) (time.Duration, error) {
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if t, err := time.Parse(layout, strings.ReplaceAll(normal(text), " ", "")); err == nil {
			return t.Sub(t.Truncate(24 * time.Hour)), nil
		}
	}
	if d, err := ParseDuration(text); err == nil {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a time of day; write it as 04:00", text)
}
