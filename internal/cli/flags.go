package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo/internal/config"
)

// parsedFlag adds a flag that hands its text to parse.
func parsedFlag[T any](cmd *cobra.Command, into *T, name, shorthand, usage string, parse func(string) (T, error)) {
	cmd.Flags().FuncP(name, shorthand, usage, func(text string) (err error) {
		*into, err = parse(text)
		return err
	})
}

// parseDecimal stands in for the flag library's parser, to which the 000143 of a serial is octal.
func parseDecimal(text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0, errors.New("write a whole number of 64 bits in digits alone, such as 1000")
	}
	return n, nil
}

// parseSpan reads a duration above zero, which may also be a number of days, such as 90d.
func parseSpan(text string) (time.Duration, error) {
	span, err := config.ParseDuration(text)
	if days, notDays := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); notDays == nil && strings.HasSuffix(text, "d") {
		span, err = time.Duration(days)*24*time.Hour, nil
	}
	if err == nil && span == 0 {
		return 0, errors.New("give a duration above zero")
	}
	return span, err
}

// parseText refuses the empty text of an unset shell variable, which would otherwise pass for a flag left out.
func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("give it a value, or leave it out")
	}
	return text, nil
}
