package stats

import (
	"bytes"
	"fmt"
	"math"
	"time"
)

const secondsPerDay = 86400

// timeFields reads runs of digits between any separators, and a fraction after
// the last field. A run longer than its field goes on into the next, as in
// 20240131.
func timeFields(text []byte, widths []int, fields []int) (count int, fraction float64) {
	i := 0
	for ; count < len(widths) && i < len(text) && isDigit(text[i]); count++ {
		for n := 0; n < widths[count] && i < len(text) && isDigit(text[i]); n++ {
			fields[count] = fields[count]*10 + int(text[i]-'0')
			i++
		}
		if i < len(text) && !isDigit(text[i]) {
			i++
		}
	}
	if count < len(widths) || text[i-1] != '.' {
		return count, 0
	}
	micros, scale := 0, 100000
	for ; i < len(text) && isDigit(text[i]); i++ {
		micros, scale = micros+scale*int(text[i]-'0'), scale/10
	}
	return count, float64(micros) / 1e6
}

func parseInstant(text []byte) (float64, bool) {
	var f [6]int
	count, fraction := timeFields(bytes.TrimSpace(text), []int{4, 2, 2, 2, 2, 2}, f[:])
	// Zero dates and zero days sort with the first of their month.
	moment := time.Date(f[0], time.Month(max(f[1], 1)), max(f[2], 1), f[3], f[4], f[5], 0, time.UTC)
	return float64(moment.Unix()) + fraction, count >= 3
}

func parseClock(text []byte) (float64, bool) {
	text, negative := bytes.CutPrefix(bytes.TrimSpace(text), []byte("-"))
	var f [3]int
	count, fraction := timeFields(text, []int{3, 2, 2}, f[:])
	seconds := float64(f[0]*3600+f[1]*60+f[2]) + fraction
	if negative {
		seconds = -seconds
	}
	return seconds, count >= 2
}

func appendInstant(dst []byte, seconds float64, dateOnly bool) []byte {
	whole := math.Floor(seconds)
	moment := time.Unix(int64(whole), int64(math.Round((seconds-whole)*1e6))*1000).UTC()
	if dateOnly {
		return moment.AppendFormat(dst, time.DateOnly)
	}
	return moment.AppendFormat(dst, time.DateTime+".999999")
}

func appendClock(dst []byte, seconds float64) []byte {
	if seconds < 0 {
		dst = append(dst, '-')
	}
	micros := int64(math.Round(math.Abs(seconds) * 1e6))
	whole := micros / 1e6
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", whole/3600, whole/60%60, whole%60)
	if micros%1e6 != 0 {
		dst = fmt.Appendf(dst, ".%06d", micros%1e6)
	}
	return dst
}
