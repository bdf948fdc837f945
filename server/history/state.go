package history

import (
	"context"

	"github.com/routelog/routelog/server/internal/query"
)

// WholeState returns the State at a position with all of its topics. It costs far less than asking for each page.
func WholeState(ctx context.Context, h History, at Position) (*State, error) {
	tables, moment, err := h.Tables(ctx, at)
	if err != nil {
		return nil, err
	}
	return query.WholeState(tables, moment), nil
}
