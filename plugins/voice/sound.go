package voice

import (
	"encoding/binary"
	"math"
	"strings"
)

// Recorders give 16-bit mono samples at this rate, which is what Whisper works on.
const (
	sampleRate     = 16_000
	bytesPerSecond = 2 * sampleRate
)

// Speech is at least speechFrames frames that are louder than quietLevel, in
// decibels below full scale. The click of a key is shorter.
const (
	framesPerSecond = 50
	speechFrames    = 5
	quietLevel      = -46
)

// WAV's format codes.
const (
	formatPCM        = 1
	formatFloat      = 3
	formatExtensible = 0xfffe
)

var little = binary.LittleEndian

// A format is the fixed part of a WAV file's "fmt " chunk.
type format struct {
	Code, Channels       uint16
	Rate, BytesPerSecond uint32
	BlockBytes, Bits     uint16
}

// A sound is uncompressed audio.
type sound struct {
	format
	data []byte
}

// recorded reads a recorder's output, which is bare samples or a WAV stream.
func recorded(output []byte) sound {
	if s, ok := parseWAV(output); ok {
		return s
	}
	return sound{format{formatPCM, 1, sampleRate, bytesPerSecond, 2, 16}, output}
}

// parseWAV accepts a stream too, whose header cannot know the data's length.
func parseWAV(file []byte) (s sound, ok bool) {
	if len(file) < 12 || string(file[:4]) != "RIFF" || string(file[8:12]) != "WAVE" {
		return s, false
	}
	for rest := file[12:]; len(rest) >= 8; {
		name, body := string(rest[:4]), rest[8:]
		size := int(min(uint64(little.Uint32(rest[4:])), uint64(len(body))))
		switch name {
		case "fmt ":
			if _, err := binary.Decode(body[:size], little, &s.format); err == nil && s.Code == formatExtensible && size >= 26 {
				s.Code = little.Uint16(body[24:])
			}
		case "data":
			s.data = body
			if size > 0 {
				s.data = body[:size]
			}
			return s, s.readable()
		}
		rest = body[min(size+size%2, len(body)):]
	}
	return s, false
}

func (f format) readable() bool {
	whole := f.Code == formatPCM && f.Bits%8 == 0 && f.Bits >= 8 && f.Bits <= 32
	return (whole || f.Code == formatFloat && f.Bits == 32) && f.Rate >= framesPerSecond &&
		f.Channels > 0 && int(f.BlockBytes) == int(f.Channels)*int(f.Bits/8)
}

func (s sound) wav() []byte {
	data := s.data[:len(s.data)-len(s.data)%int(s.BlockBytes)]
	file := little.AppendUint32([]byte("RIFF"), uint32(36+len(data)))
	file = little.AppendUint32(append(file, "WAVEfmt "...), 16)
	file, _ = binary.Append(file, little, s.format) // its size is fixed
	file = little.AppendUint32(append(file, "data"...), uint32(len(data)))
	return append(file, data...)
}

// sample reads one sample, as a number from -1 to 1.
func (s sound) sample(b []byte) float64 {
	switch {
	case s.Code == formatFloat:
		return float64(math.Float32frombits(little.Uint32(b)))
	case s.Bits == 8:
		return float64(b[0])/128 - 1
	default: // the top 16 bits are enough
		return float64(int16(little.Uint16(b[s.Bits/8-2:]))) / (1 << 15)
	}
}

// level returns the loudest channel's level in the nth frame. It is measured
// around the mean, since a cheap microphone's silence is not at zero.
func (s sound) level(n int) float64 {
	samples, block := int(s.Rate/framesPerSecond), int(s.BlockBytes)
	frame, loudest := s.data[n*samples*block:][:samples*block], 0.0
	for channel := range int(s.Channels) {
		var sum, squares float64
		for at := channel * int(s.Bits/8); at < len(frame); at += block {
			value := s.sample(frame[at:])
			sum, squares = sum+value, squares+value*value
		}
		mean := sum / float64(samples)
		loudest = max(loudest, squares/float64(samples)-mean*mean)
	}
	return 10 * math.Log10(loudest)
}

func (s sound) frames() int { return len(s.data) / int(s.BlockBytes) / int(s.Rate/framesPerSecond) }

func (s sound) isSilent() bool {
	loud := 0
	for n := 0; n < s.frames() && loud < speechFrames; n++ {
		if s.level(n) > quietLevel {
			loud++
		}
	}
	return loud < speechFrames
}

// meter draws the levels of the last second, the latest on the right.
func (s sound) meter() string {
	const columns, floor = 10, -60.0
	bars := []rune("▁▂▃▄▅▆▇█")
	var meter strings.Builder
	for first := s.frames() - framesPerSecond; first < s.frames(); first += framesPerSecond / columns {
		level := floor
		for n := max(first, 0); n < first+framesPerSecond/columns; n++ {
			if l := s.level(n); l > level {
				level = min(l, 0)
			}
		}
		meter.WriteRune(bars[min(int((1-level/floor)*float64(len(bars))), len(bars)-1)])
	}
	return meter.String()
}
