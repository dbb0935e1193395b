package files

import (
	"bufio"
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // registers the format
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"slices"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the format

	"github.com/verboo-kernel/verboo/events"
)

const (
	maxPixels = 64 << 20
	// Providers reject images much beyond these, and then every later request too.
	maxSide       = 2000
	maxImageBytes = 1 << 20
)

// readImage shows a binary file if it is a picture. It decodes all of it, since
// a damaged one would stay in the history.
func readImage(r *bufio.Reader) (events.ToolResult, error) {
	head, _ := r.Peek(512) // an error comes back with the next read
	mediaType := http.DetectContentType(head)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType) {
		return events.ToolResult{}, fmt.Errorf("binary file (%s); use a shell command that understands it", mediaType)
	}
	data, err := io.ReadAll(io.LimitReader(r, maxChangeBytes+1))
	if err != nil {
		return events.ToolResult{}, err
	}
	size, _, _ := image.DecodeConfig(bytes.NewReader(data)) // Decode reports the error
	if len(data) > maxChangeBytes || size.Width*size.Height > maxPixels {
		return events.ToolResult{}, fmt.Errorf("the image is too large (%dx%d); scale it down first", size.Width, size.Height)
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return events.ToolResult{}, fmt.Errorf("cannot decode the image: %s", err.Error()) // an EOF here is no clean end
	}

	text := fmt.Sprintf("Image, %dx%d", size.Width, size.Height)
	shown := events.Image{MediaType: mediaType, Data: data}
	if longer := max(size.Width, size.Height); longer > maxSide || len(data) > maxImageBytes {
		var bounds image.Point
		for side := min(longer, maxSide); bounds.X == 0 || len(shown.Data) > maxImageBytes; side = side * 3 / 4 {
			bounds = image.Pt(max(1, size.Width*side/longer), max(1, size.Height*side/longer))
			if shown, err = scale(picture, bounds, mediaType != "image/jpeg"); err != nil {
				return events.ToolResult{}, err
			}
		}
		text += fmt.Sprintf(", shown at %dx%d", bounds.X, bounds.Y)
	}
	return events.ToolResult{Text: "[" + text + ".]", Images: []events.Image{shown}}, nil
}

// scale keeps a sharp picture, such as a screenshot, as PNG if that fits.
func scale(picture image.Image, size image.Point, sharp bool) (events.Image, error) {
	scaled := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(scaled, scaled.Bounds(), image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(scaled, scaled.Bounds(), picture, picture.Bounds(), draw.Over, nil)
	var out bytes.Buffer
	if sharp && png.Encode(&out, scaled) == nil && out.Len() <= maxImageBytes {
		return events.Image{MediaType: "image/png", Data: out.Bytes()}, nil
	}
	out.Reset()
	err := jpeg.Encode(&out, scaled, nil)
	return events.Image{MediaType: "image/jpeg", Data: out.Bytes()}, err
}
