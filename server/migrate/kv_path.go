package migrate

// KVPath returns the file's kvConfigPath as it is written, or "" if it has none.
func (s *Settings) KVPath() string { return s.kvPath }
