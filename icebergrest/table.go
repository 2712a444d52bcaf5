package icebergrest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tarnlake/tarn"
)

// maxBody bounds a metrics report, the only body that is read.
const maxBody = 1 << 20

func (h *handler) tableExists(w http.ResponseWriter, r *http.Request) error {
	_, err := h.tableOf(r)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (h *handler) loadTable(w http.ResponseWriter, r *http.Request) error {
	snapshots := strings.ToLower(r.URL.Query().Get("snapshots"))
	if snapshots != "" && snapshots != "all" && snapshots != "refs" {
		return badRequest.because("snapshots is %q; want all or refs", snapshots)
	}
	table, err := h.tableOf(r)
	if err != nil {
		return err
	}
	view, err := h.loads.load(r.Context(), table.Name())
	if err != nil {
		return err
	}
	metadata := json.RawMessage(view.Metadata)
	if snapshots == "refs" {
		if metadata, err = onlyReferenced(metadata); err != nil {
			return fmt.Errorf("%s: %w", view.MetadataLocation, err)
		}
	}
	body, err := json.Marshal(object{"metadata-location": view.MetadataLocation, "metadata": metadata, "config": object{}})
	if err != nil {
		return fmt.Errorf("%s: %w", view.MetadataLocation, err)
	}
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(body))
	w.Header().Set("ETag", etag)
	if clientHas(r, etag) {
		w.WriteHeader(http.StatusNotModified)
	} else {
		send(w, http.StatusOK, body)
	}
	return nil
}

// publish finds the table anew, since those who share its result may have come after the name
// went to another table.
func (h *handler) publish(ctx context.Context, name string) (tarn.IcebergView, error) {
	table, err := h.findTable(ctx, name)
	if err != nil {
		return tarn.IcebergView{}, err
	}
	view, err := table.PublishIceberg(ctx)
	if errors.Is(err, tarn.ErrNotFound) {
		// It may be a snapshot that has gone, and a client must not take that for a dropped table.
		if _, gone := h.findTable(ctx, name); gone != nil {
			return view, gone
		}
		return view, unavailable.because("%v", err)
	}
	return view, err
}

func clientHas(r *http.Request, etag string) bool {
	for tag := range strings.SplitSeq(strings.Join(r.Header.Values("If-None-Match"), ","), ",") {
		if tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/"); tag == etag || tag == "*" {
			return true
		}
	}
	return false
}

// onlyReferenced drops the snapshots that no branch or tag names. The snapshot log stays whole: a
// client finds a time in it, and then asks for all snapshots.
func onlyReferenced(metadata json.RawMessage) (json.RawMessage, error) {
	type reference struct {
		ID int64 `json:"snapshot-id"`
	}
	var (
		whole map[string]json.RawMessage
		parts struct {
			Current   int64 `json:"current-snapshot-id"`
			Refs      map[string]reference
			Snapshots []json.RawMessage
		}
	)
	err := errors.Join(json.Unmarshal(metadata, &whole), json.Unmarshal(metadata, &parts))
	if err != nil || len(parts.Snapshots) == 0 {
		return metadata, err
	}
	named := map[int64]bool{parts.Current: true}
	for _, ref := range parts.Refs {
		named[ref.ID] = true
	}
	kept := []json.RawMessage{}
	for _, snapshot := range parts.Snapshots {
		var s reference
		if err := json.Unmarshal(snapshot, &s); err != nil {
			return nil, err
		}
		if named[s.ID] {
			kept = append(kept, snapshot)
		}
	}
	if whole["snapshots"], err = json.Marshal(kept); err != nil {
		return nil, err
	}
	return json.Marshal(whole)
}

// reportMetrics drops the report. Clients send one after each scan, and log a warning if it is refused.
func (h *handler) reportMetrics(w http.ResponseWriter, r *http.Request) error {
	report, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge.because("the report is over %d bytes", maxBody)
	} else if err != nil || !json.Valid(report) {
		return badRequest.because("the report is cut short or is not JSON")
	}
	return h.tableExists(w, r)
}
