package voice

import (
	"math"
	"strings"
	"testing"
	"time"
)

// Tone returns a recorder's output for a hum of that length and amplitude.
func Tone(length time.Duration, amplitude float64) (samples []byte) {
	for i := range int(length.Seconds() * sampleRate) {
		samples = little.AppendUint16(samples, uint16(int16(amplitude*math.Sin(float64(i)/8)*math.MaxInt16)))
	}
	return samples
}

// WAV puts a header before a recorder's output.
func WAV(samples []byte) []byte { return recorded(samples).wav() }

func TestSilence(t *testing.T) {
	for name, c := range map[string]struct {
		samples []byte
		silent  bool
	}{
		"nothing":      {nil, true},
		"zeros":        {Tone(time.Second, 0), true},
		"hiss":         {Tone(time.Second, .002), true},
		"an offset":    {[]byte(strings.Repeat("\x00\x20", sampleRate)), true},
		"a click":      {append(Tone(30*time.Millisecond, .9), Tone(time.Second, 0)...), true},
		"a quiet word": {append(Tone(time.Second, 0), Tone(200*time.Millisecond, .02)...), false},
	} {
		if recorded(c.samples).isSilent() != c.silent {
			t.Errorf("%s: want silent = %v", name, c.silent)
		}
	}
}

func TestEveryDepthIsMeasuredAlike(t *testing.T) {
	for _, f := range []format{{Code: formatPCM, Bits: 8}, {Code: formatPCM, Bits: 16}, {Code: formatPCM, Bits: 24}, {Code: formatPCM, Bits: 32}, {Code: formatFloat, Bits: 32}} {
		f.Channels, f.Rate, f.BlockBytes = 2, 44100, f.Bits/4
		s := sound{format: f}
		for i := range 2 * 44100 {
			value := float64(i%2) * math.Sin(float64(i)/16) / 2 // only the right channel speaks
			bits := uint32(int32(value * math.MaxInt32))
			if f.Code == formatFloat {
				bits = math.Float32bits(float32(value))
			} else if f.Bits == 8 {
				bits ^= 1 << 31
			}
			s.data = append(s.data, little.AppendUint32(nil, bits)[4-f.Bits/8:]...)
		}
		if read, ok := parseWAV(s.wav()); !ok || math.Abs(read.level(3)+9) > .5 {
			t.Errorf("%+v is not read as -9 dB", f)
		}
	}
}

func TestACutOrDamagedHeaderIsSafe(t *testing.T) {
	file := WAV(Tone(200*time.Millisecond, .5))
	for i := range 44 {
		if _, ok := parseWAV(file[:i]); ok {
			t.Errorf("%d bytes passed for a WAV file", i)
		}
		for _, b := range []byte{0, 0xff} {
			damaged := append([]byte(nil), file...)
			damaged[i] = b
			if s := recorded(damaged); len([]rune(s.meter())) != 10 || len(s.wav()) < 44 {
				t.Errorf("byte %d as %x: %q", i, b, s.meter())
			}
		}
	}
}

func TestMeterFollowsTheLevel(t *testing.T) {
	if got := recorded(append(Tone(time.Second, 0), Tone(300*time.Millisecond, .9)...)).meter(); got != "▁▁▁▁▁▁▁███" {
		t.Error(got)
	}
}
