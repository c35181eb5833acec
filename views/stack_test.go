package views

import (
	"slices"
	"testing"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

var (
	shopCheckout = triage.Checkout{Root: "/build/shop"}
	ownFrame     = parsers.Frame{Function: "example.com/shop/cart.(*Cart).Add", File: "/build/shop/cart/cart.go", Line: 12}
	runtimeFrame = parsers.Frame{Function: "runtime.mapassign", File: "/usr/local/go/src/runtime/map.go", Line: 7}
	moduleFrame  = parsers.Frame{Function: "example.com/pool.Run", File: "/go/pkg/mod/example.com/pool@v1.2.0/pool.go", Line: 9}
)

func TestGroupFramesFoldsRunsOfLibraryFrames(t *testing.T) {
	for name, test := range map[string]struct {
		stack []parsers.Frame
		sizes []int
		site  int
	}{
		"around own frames": {[]parsers.Frame{runtimeFrame, moduleFrame, ownFrame, ownFrame, runtimeFrame}, []int{2, 1, 1, 1}, 1},
		"no own frame":      {[]parsers.Frame{runtimeFrame, moduleFrame}, []int{1, 1}, 1},
		"runtime alone":     {[]parsers.Frame{runtimeFrame, runtimeFrame}, []int{1, 1}, -1},
	} {
		t.Run(name, func(t *testing.T) {
			var sizes []int
			for i, group := range groupFrames(test.stack, shopCheckout, true) {
				sizes = append(sizes, len(group))
				if group[0].site != (i == test.site) {
					t.Errorf("group %d: site = %v", i, group[0].site)
				}
			}
			if !slices.Equal(sizes, test.sizes) {
				t.Errorf("group sizes = %v, want %v", sizes, test.sizes)
			}
		})
	}
}
