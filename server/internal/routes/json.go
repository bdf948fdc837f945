package routes

import (
	"strconv"

	"github.com/routelog/routelog/server/remoting"
)

func appendStrings(dst []byte, list []string) []byte {
	dst = append(dst, '[')
	for _, s := range list {
		dst = remoting.AppendString(comma(dst), s)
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

func appendKey(dst []byte, key string) []byte {
	return append(remoting.AppendString(comma(dst), key), ':')
}

func appendIntKey(dst []byte, key int64, bare bool) []byte {
	dst = comma(dst)
	if bare {
		dst = strconv.AppendInt(dst, key, 10)
		return append(dst, ':')
	}
	dst = appendInt(dst, `"`, key)
	return append(dst, `":`...)
}

func appendInt[T int32 | int64](dst []byte, prefix string, n T) []byte {
	return strconv.AppendInt(append(dst, prefix...), int64(n), 10)
}

func appendText(dst []byte, prefix, s string) []byte {
	return remoting.AppendString(append(dst, prefix...), s)
}
