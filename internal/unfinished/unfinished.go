// Package unfinished lets orphan cleaning see the temporary files that a killed process left, which
// listings otherwise hide. The request travels in the context, so that it passes every wrapper of a store.
package unfinished

import "context"

type key struct{}

// Show returns a context under which listings include unfinished uploads.
func Show(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Shown reports whether ctx comes from Show.
func Shown(ctx context.Context) bool { return ctx.Value(key{}) != nil }
