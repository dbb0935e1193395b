//go:build !no_hookchains

package features

import "github.com/verboo-kernel/verboo/plugins/hookchain"

func init() { HookChains.plugin = hookchain.New }
