package httpapi

func (a *api) auditRoutes(places) map[string]route { return nil }
