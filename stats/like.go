package stats

import "unicode/utf8"

// like matches text against a LIKE pattern. On a mismatch it goes back only to
// the latest %, which is enough and keeps the time quadratic at worst.
func like(text, pattern []byte) bool {
	t, p, retryText, retryPattern := 0, 0, 0, -1
	for t < len(text) {
		literal := p
		if p+1 < len(pattern) && pattern[p] == '\\' {
			literal++
		}
		switch {
		case p < len(pattern) && pattern[p] == '%':
			p++
			retryText, retryPattern = t, p
		case p < len(pattern) && pattern[p] == '_':
			_, size := utf8.DecodeRune(text[t:])
			t, p = t+size, p+1
		case p < len(pattern) && pattern[literal] == text[t]:
			t, p = t+1, literal+1
		case retryPattern >= 0:
			retryText++
			t, p = retryText, retryPattern
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '%' {
		p++
	}
	return p == len(pattern)
}
