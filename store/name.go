package store

import (
	"context"
	"errors"
	"io/fs"
)

var errUploadEnded = errors.New("the upload has ended")

// checkDir reports why a call about a directory must not start.
func checkDir(ctx context.Context, op, dir string) error {
	if !fs.ValidPath(dir) {
		return &fs.PathError{Op: op, Path: dir, Err: fs.ErrInvalid}
	}
	return ctx.Err()
}

// checkObject reports why a call about an object must not start.
func checkObject(ctx context.Context, op, name string) error {
	if name == "." {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	return checkDir(ctx, op, name)
}
