//go:build !linux

package process

import "context"

// Watch sees nothing: only Linux shows another process's environment.
func Watch(context.Context, int, func(Running)) {}
