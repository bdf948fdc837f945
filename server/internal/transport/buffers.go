package transport

import (
	"math/bits"
	"sync"
)

// Buffers for replies are reused in sizes that double, from 1 KiB to 1 MiB. A new buffer for a large reply
// would cost more than sending the reply does.
const (
	minBufferBits = 10
	maxBufferBits = 20
)

var replyBuffers [maxBufferBits + 1]sync.Pool

// getBuffer returns an empty buffer with room for size bytes.
func getBuffer(size int) *[]byte {
	class := max(bits.Len(uint(size-1)), minBufferBits)
	if class > maxBufferBits {
		return new(make([]byte, 0, size))
	}
	if buffer, ok := replyBuffers[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 0, 1<<class))
}

func putBuffer(buffer *[]byte) {
	class := bits.Len(uint(cap(*buffer))) - 1
	if class <= maxBufferBits {
		*buffer = (*buffer)[:0]
		replyBuffers[class].Put(buffer)
	}
}
