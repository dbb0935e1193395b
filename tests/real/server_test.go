package real_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const window = 4096

func freePort(t *testing.T) int {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer free.Close()
	return free.Addr().(*net.TCPAddr).Port
}

// startServer returns the address of a server that runs until the test ends.
func startServer(t *testing.T) string {
	port := freePort(t)
	server := exec.CommandContext(t.Context(), "llama-server", "--model", os.Getenv("VERBOO_TEST_GGUF"), "--host", "127.0.0.1", "--port", fmt.Sprint(port),
		"--ctx-size", fmt.Sprint(window), "--parallel", "1", "--threads", "1", "--temp", "0", "--jinja", "--chat-template-file", "tools.jinja", "--no-webui")
	server.Env = []string{}
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // it was killed
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		fmt.Fprintln(&seen, lines.Text())
		if strings.Contains(lines.Text(), "server is listening") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return fmt.Sprintf("http://127.0.0.1:%d/v1", port)
		}
	}
	t.Fatalf("llama-server ended:\n%s", &seen)
	return ""
}
