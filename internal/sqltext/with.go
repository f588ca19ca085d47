package sqltext

import "regexp"

var withWord = regexp.MustCompile(`(?i)\bWITH\b`)

// MayHaveCTE is true for any text with the word WITH.
func MayHaveCTE(sql []byte) bool { return withWord.Match(sql) }
