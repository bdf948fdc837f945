package transport

import (
	"encoding/binary"
	"sync"

	"github.com/routelog/routelog/server/remoting"
)

// input holds the bytes that have arrived and are not yet handled.
type input struct {
	small *smallBuffer // nil while the connection is idle
	data  []byte       // starts at a frame; in region if there is one, else in small

	// For a frame above smallFrame:
	region []byte
	claim  *claim
	parts  int // of frameParts that have arrived
}

type smallBuffer struct {
	req   remoting.Frame
	bytes [smallFrame]byte
}

var smallBuffers = sync.Pool{New: func() any { return new(smallBuffer) }}

func (in *input) buffered() int { return len(in.data) }

// header returns the request at the start of the input without its body. It returns nil if the header is
// not whole or not valid, and leaves it to the usual path to say so.
func (in *input) header() *remoting.Frame {
	if len(in.data) < remoting.PrefixSize {
		return nil
	}
	const headerSizeMask = 1<<24 - 1
	end := remoting.PrefixSize + int(binary.BigEndian.Uint32(in.data[4:])&headerSizeMask)
	if end > min(len(in.data), smallFrame) {
		return nil
	}

	bodiless := binary.BigEndian.AppendUint32(nil, uint32(end-4))
	bodiless = append(bodiless, in.data[4:end]...)
	header := new(remoting.Frame)
	if header.Decode(bodiless) != nil {
		return nil
	}
	return header
}

// ensureBuffer makes sure that there is a buffer.
func (in *input) ensureBuffer() {
	if in.small == nil {
		in.small = smallBuffers.Get().(*smallBuffer)
		in.data = in.small.bytes[:0]
	}
}

// releaseIfEmpty gives the buffer back if it holds nothing.
func (in *input) releaseIfEmpty() {
	if in.small != nil && len(in.data) == 0 {
		smallBuffers.Put(in.small)
		in.small = nil
		in.data = nil
	}
}

func (in *input) discard(l *Listener) {
	if in.region != nil {
		l.regions.put(in.region)
	}
	if in.claim != nil {
		in.claim.release()
	}
	if in.small != nil {
		in.small.req = remoting.Frame{}
	}
	*in = input{small: in.small}
	in.releaseIfEmpty()
}
