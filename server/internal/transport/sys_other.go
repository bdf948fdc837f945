//go:build !unix

package transport

// mapRegion falls back on the heap, whose fresh pages are not backed until they are touched either.
func mapRegion(size int) ([]byte, error) { return make([]byte, size), nil }

func unmapRegion([]byte) {}

func (c *Conn) servePlain() error { return c.serveStream() }
