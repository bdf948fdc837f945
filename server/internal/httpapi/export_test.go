package httpapi

// What the tests hold against the handlers.
const (
	MaxUnread    = maxUnread
	MaxQueries   = maxQueries
	QueueTimeout = queueTimeout
	QueryTimeout = queryTimeout
)

// Parameters returns the parameters that each path takes.
func Parameters() map[string][]string {
	paths := map[string][]string{}
	for path, route := range new(api).newRoutes() {
		paths[path] = route.params
	}
	return paths
}
