package pattern

import "slices"

// checkDigits is a way to compute check digits from the text before them.
//
// Both ways read text as IBANs and ISINs are read: a digit stands for itself, a
// letter in either case for two digits (A is 10, Z is 35), and anything else
// for nothing.
type checkDigits uint8

const (
	noCheck checkDigits = iota
	luhn
	mod97
)

func (c checkDigits) digits() int {
	if c == luhn {
		return 1
	}
	return 2
}

func (c checkDigits) compute(text []byte) int {
	if c == luhn {
		return luhnDigit(text)
	}
	return mod97Digits(text)
}

func luhnDigit(text []byte) int {
	sum, double := 0, true
	add := func(digit int) {
		if double {
			digit = digit*2%10 + digit/5
		}
		sum, double = sum+digit, !double
	}
	for _, c := range slices.Backward(text) {
		switch v := charValue(c); {
		case v >= 10:
			add(v % 10)
			add(v / 10)
		case v >= 0:
			add(v)
		}
	}
	return (10 - sum%10) % 10
}

// mod97Digits is ISO 7064 MOD 97-10: with it appended, text leaves remainder 1.
func mod97Digits(text []byte) int {
	var rest uint64
	for _, c := range text {
		switch v := charValue(c); {
		case v >= 10:
			rest = rest*100 + uint64(v)
		case v >= 0:
			rest = rest*10 + uint64(v)
		}
		if rest >= 1e16 { // divide only when another letter might overflow
			rest %= 97
		}
	}
	return 98 - int(rest*100%97)
}

// charValue returns -1 for a byte that does not count.
func charValue(c byte) int {
	switch {
	case '0' <= c && c <= '9':
		return int(c - '0')
	case 'A' <= c && c <= 'Z':
		return int(c-'A') + 10
	case 'a' <= c && c <= 'z':
		return int(c-'a') + 10
	}
	return -1
}
