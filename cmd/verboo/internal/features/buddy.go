//go:build !no_buddy

package features

import "github.com/verboo-kernel/verboo/plugins/buddy"

func init() { Buddy.plugin = buddy.New }
