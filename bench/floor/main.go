// Command floor is the least that an agent can do in the race while it keeps two
// of verboo's promises: a call is on the disk before it writes, and a file is
// replaced whole. It checks nothing else, and is no use as an agent.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// A reply is one tool call, or else the answer.
type reply struct{ id, tool, input, text string }

func main() {
	journal, err := os.CreateTemp(os.Getenv("HOME"), "journal")
	check(err)
	request := fmt.Appendf(nil, `{"stream":true,"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":%s}`, quote(os.Args[1]))
	for {
		r := ask(append(request, "]}"...))
		if r.tool == "" {
			fmt.Println(r.text)
			return
		}
		record := func(format string, args ...any) {
			from := len(request)
			request = fmt.Appendf(request, format, args...)
			_, err := journal.Write(request[from:])
			check(err)
		}
		record(`,{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}`, r.id, r.tool, r.input)
		record(`,{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%s}]}`, r.id, quote(run(r, journal)))
	}
}

func ask(request []byte) (r reply) {
	response, err := http.Post(os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", "application/json", bytes.NewReader(request))
	check(err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		var event struct {
			Block struct{ ID, Name string } `json:"content_block"`
			Delta struct {
				Text  string
				Input string `json:"partial_json"`
			}
		}
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
			check(json.Unmarshal(data, &event))
			r = reply{r.id + event.Block.ID, r.tool + event.Block.Name, r.input + event.Delta.Input, r.text + event.Delta.Text}
		}
	}
	return r
}

func run(r reply, journal *os.File) string {
	var in struct {
		Command string
		Path    string `json:"file_path"`
		Old     string `json:"old_string"`
		New     string `json:"new_string"`
	}
	check(json.Unmarshal([]byte(r.input), &in))
	if r.tool == "Bash" {
		output, err := exec.Command("/bin/bash", "--norc", "-c", in.Command).Output()
		check(err)
		return string(output)
	}
	file, err := os.Open(in.Path)
	check(err)
	defer file.Close()
	content, err := io.ReadAll(file)
	check(err)
	if r.tool == "Read" {
		return string(content)
	}
	check(journal.Sync())
	draft := filepath.Join(filepath.Dir(in.Path), ".draft")
	check(os.WriteFile(draft, bytes.Replace(content, []byte(in.Old), []byte(in.New), 1), 0o600))
	check(os.Rename(draft, in.Path))
	return "Edited."
}

func quote(text string) []byte {
	quoted, err := json.Marshal(text)
	check(err)
	return quoted
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
