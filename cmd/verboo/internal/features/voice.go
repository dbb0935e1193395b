//go:build !no_voice

package features

import "github.com/verboo-kernel/verboo/plugins/voice"

func init() { Voice.plugin = voice.New }
