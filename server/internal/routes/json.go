package routes

import "strconv"

const hexDigits = "0123456789ABCDEF"

// AppendString appends s as a JSON string the way Apache's NameServer does: raw UTF-8, with only
// quotes, backslashes and control characters escaped.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(append(dst, s[start:i]...), '\\'), i+1
		switch c {
		case '"', '\\':
			dst = append(dst, c)
		case '\b':
			dst = append(dst, 'b')
		case '\f':
			dst = append(dst, 'f')
		case '\n':
			dst = append(dst, 'n')
		case '\r':
			dst = append(dst, 'r')
		case '\t':
			dst = append(dst, 't')
		default:
			dst = append(dst, 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(append(dst, s[start:]...), '"')
}

func appendStrings(dst []byte, list []string) []byte {
	dst = append(dst, '[')
	for _, s := range list {
		dst = AppendString(comma(dst), s)
	}
	return append(dst, ']')
}

// comma separates an element from the one before, unless it is the first.
func comma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

func appendKey(dst []byte, key string) []byte { return append(AppendString(comma(dst), key), ':') }

func appendIntKey(dst []byte, key int64, bare bool) []byte {
	if bare {
		return append(strconv.AppendInt(comma(dst), key, 10), ':')
	}
	return append(strconv.AppendInt(append(comma(dst), '"'), key, 10), '"', ':')
}

func appendInt[T int32 | int64](dst []byte, prefix string, n T) []byte {
	return strconv.AppendInt(append(dst, prefix...), int64(n), 10)
}

func appendText(dst []byte, prefix, s string) []byte { return AppendString(append(dst, prefix...), s) }
