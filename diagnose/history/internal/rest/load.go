package rest

import (
	"context"
	"errors"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// Load reads a run through the API.
func (a *API) Load(context.Context, spark.App, func(string)) (*spark.Run, error) {
	return nil, errors.ErrUnsupported
}
