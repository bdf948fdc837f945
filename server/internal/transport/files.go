package transport

// FileShares divides the process's limit on open files, so that no kind of caller can take the files that
// storage or another kind needs.
type FileShares struct {
	Callers     int // connections to the NameServer's port
	Subscribers int // connections to the embedded NATS server
}

// ShareFiles returns the shares of this process. It reports false if the process has no limit to speak of.
func ShareFiles() (FileShares, bool) {
	limit := openFileLimit()
	return shareFiles(limit), limit > 0
}

func shareFiles(limit int) FileShares {
	reserved := min(256, limit/2) // for storage, the HTTP ports and peers
	subscribers := max(1, (limit-reserved)/8)
	return FileShares{Callers: limit - reserved - subscribers, Subscribers: subscribers}
}
