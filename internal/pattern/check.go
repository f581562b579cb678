package pattern

// checkDigits is a way to compute check digits from the text before them.
//
// Both ways read text as IBANs and ISINs are read: a digit stands for itself, a
// letter in either case for two digits (A is 10, Z is 35), and anything else
// for nothing.
type checkDigits struct {
	digits  int
	compute func(text string) int
}

var (
	luhn  = checkDigits{digits: 1, compute: luhnDigit}
	mod97 = checkDigits{digits: 2, compute: mod97Digits}
)

func luhnDigit(text string) int {
	sum, double := 0, true
	add := func(digit int) {
		if double {
			digit = digit*2%10 + digit/5
		}
		sum, double = sum+digit, !double
	}
	for i := len(text) - 1; i >= 0; i-- {
		switch v := charValue(text[i]); {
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
func mod97Digits(text string) int {
	remainder := 0
	for i := range len(text) {
		switch v := charValue(text[i]); {
		case v >= 10:
			remainder = (remainder*100 + v) % 97
		case v >= 0:
			remainder = (remainder*10 + v) % 97
		}
	}
	return 98 - remainder*100%97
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
