package voice

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	transcribeTimeout = 5 * time.Minute
	maxAnswerBytes    = 4 << 20
)

var errNoSpeech = errors.New("no speech was heard")

// transcribe passes the gates anew, since a token may have run out while the
// user spoke. The audio's extension tells the server its format.
func (s settings) transcribe(ctx context.Context, host *sdk.Host, agent events.Ref, audio []byte, extension string) (string, error) {
	token, err := s.admit(ctx, host, agent)
	if err != nil {
		return "", err
	}
	if sound, ok := parseWAV(audio); ok && sound.isSilent() {
		return "", fmt.Errorf("%w, so nothing was sent", errNoSpeech)
	}
	ctx, cancel := context.WithTimeout(ctx, transcribeTimeout)
	defer cancel()
	body, contentType := s.form(audio, extension)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint.String(), body)
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", contentType)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// A redirect would take the user's voice to a server that the user did not name.
	client := http.Client{CheckRedirect: httpurl.Stay}
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("the speech server at %s cannot be reached: %w", s.endpoint.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	return s.readAnswer(response, token)
}

// form writes to memory, which cannot fail.
func (s settings) form(audio []byte, extension string) (body *bytes.Buffer, contentType string) {
	body = &bytes.Buffer{}
	form, language := multipart.NewWriter(body), s.language()
	if s.Type == whisperCpp {
		language = cmp.Or(language, "auto") // it would assume English
	} else {
		_ = form.WriteField("model", s.Model)
	}
	if language != "" {
		_ = form.WriteField("language", language)
	}
	_ = form.WriteField("response_format", "json")
	file, _ := form.CreateFormFile("file", "speech"+extension)
	_, _ = file.Write(audio)
	_ = form.Close()
	return body, form.FormDataContentType()
}

func (s settings) readAnswer(response *http.Response, token string) (string, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return "", fmt.Errorf("the speech server at %s broke off: %w", s.endpoint.Host, err)
	}
	var answer struct {
		Text  *string         `json:"text"`
		Error json.RawMessage `json:"error"`
	}
	// whisper.cpp reports some faults with status 200.
	if wire.Unmarshal(body, &answer) == nil && answer.Text != nil && response.StatusCode == http.StatusOK {
		text := prose.OneLine(strings.ReplaceAll(*answer.Text, "[BLANK_AUDIO]", " "))
		if text == "" {
			return "", errNoSpeech
		}
		return text, nil
	}
	var detail struct {
		Message string `json:"message"`
	}
	if wire.Unmarshal(answer.Error, &detail.Message) != nil {
		_ = wire.Unmarshal(answer.Error, &detail) // else the whole body is quoted
	}
	why := cmp.Or(detail.Message, string(body))
	if token != "" {
		why = strings.ReplaceAll(why, token, "[the token]")
	}
	why = clip.Line(why, 300)
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		return "", events.Errorf(events.CodeAuth, "voice needs a valid credential for %s, which answered %s: %s", s.endpoint.Host, response.Status, why)
	}
	return "", fmt.Errorf("the speech server at %s gave no transcript (%s): %s", s.endpoint.Host, response.Status, why)
}
