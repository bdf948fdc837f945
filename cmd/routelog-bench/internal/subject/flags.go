package subject

// AddFlags gives a routelog more flags, such as those that name the addresses of other servers. Call it before Start.
func (s *Server) AddFlags(flags ...string) { s.args = append(s.args, flags...) }
