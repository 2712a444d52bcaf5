// Package compat holds only tests: of the public API against its baseline, of what the module
// depends on, and of the platforms that it is released for. See docs/releases.md.
package compat
