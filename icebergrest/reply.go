package icebergrest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tarnlake/tarn"
)

type object = map[string]any

// failure is the specification's ErrorModel.
type failure struct {
	Code    int    `json:"code"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

var (
	badRequest      = failure{Code: http.StatusBadRequest, Type: "BadRequestException"}
	notAuthorized   = failure{Code: http.StatusUnauthorized, Type: "NotAuthorizedException"}
	forbidden       = failure{Code: http.StatusForbidden, Type: "ForbiddenException"}
	noSuchNamespace = failure{Code: http.StatusNotFound, Type: "NoSuchNamespaceException"}
	noSuchTable     = failure{Code: http.StatusNotFound, Type: "NoSuchTableException"}
	noSuchView      = failure{Code: http.StatusNotFound, Type: "NoSuchViewException"}
	noSuchRoute     = failure{Code: http.StatusNotFound, Type: "NotFoundException"}
	unsupported     = failure{Code: http.StatusNotAcceptable, Type: "UnsupportedOperationException"}
	tooLarge        = failure{Code: http.StatusRequestEntityTooLarge, Type: "BadRequestException"}
	serverError     = failure{Code: http.StatusInternalServerError, Type: "InternalServerError"}
	unavailable     = failure{Code: http.StatusServiceUnavailable, Type: "ServiceUnavailableException"}
)

func (f failure) Error() string { return f.Message }

func (f failure) because(format string, args ...any) failure {
	f.Message = fmt.Sprintf(format, args...)
	return f
}

// ifAbsent returns f for an error that says a name leads nowhere. A name that Tarn would not give
// is one of those: engines probe for such names, and go on only after a 404.
func (f failure) ifAbsent(err error) error {
	if errors.Is(err, tarn.ErrNotFound) || errors.Is(err, tarn.ErrInvalid) {
		return f.because("%v", err)
	}
	return err
}

func isAbsent(err error) bool {
	f, ok := errors.AsType[failure](err)
	return ok && f.Code == http.StatusNotFound
}

func failureOf(err error) failure {
	switch f, ok := errors.AsType[failure](err); {
	case ok:
		return f
	case errors.Is(err, tarn.ErrUnsupported):
		return unsupported.because("%v", err)
	case errors.Is(err, context.DeadlineExceeded):
		return unavailable.because("%v; if the table's view takes long to make, run 'tarn iceberg publish' on it", err)
	case errors.Is(err, context.Canceled), errors.Is(err, tarn.ErrConflict):
		return unavailable.because("%v", err)
	}
	return serverError.because("%v", err)
}

func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	f := failureOf(err)
	if f.Code >= http.StatusInternalServerError && !errors.Is(r.Context().Err(), context.Canceled) {
		h.options.Logger.ErrorContext(r.Context(), "a request failed", "method", r.Method, "path", r.URL.EscapedPath(), "error", err)
	}
	_ = reply(w, f.Code, object{"error": f}) // a failure always encodes
}

func reply(w http.ResponseWriter, status int, body any) error {
	data, err := json.Marshal(body)
	if err == nil {
		send(w, status, data)
	}
	return err
}

func send(w http.ResponseWriter, status int, data []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(status)
	_, _ = w.Write(data) // fails only if the client has gone
}
