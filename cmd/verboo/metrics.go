package main

import (
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/kernel/metrics"
)

const (
	metricsAddressFlag = "metrics-addr"
	metricsFileFlag    = "metrics-file"
)

// addMetrics gives the metrics flags to a command that boots a kernel with o.
// Without them nothing is counted.
func addMetrics(c *cobra.Command, o *bootOptions) {
	address := c.Flags().String(metricsAddressFlag, "", "serve /metrics and /healthz at `host:port`")
	file := c.Flags().String(metricsFileFlag, "", "write Prometheus metrics to this `path` at the end")
	run := c.RunE
	c.RunE = func(c *cobra.Command, args []string) error {
		if *address == "" && *file == "" {
			return run(c, args)
		}
		m := metrics.New()
		o.meter = m
		if *address != "" {
			server, err := serveMetrics(m, *address)
			if err != nil {
				return err
			}
			defer server.Close()
		}
		if *file == "" {
			return run(c, args)
		}
		if err := metrics.CheckFile(*file); err != nil {
			return usage("%v", err)
		}
		err := run(c, args)
		if failed := m.WriteFile(*file); failed != nil {
			console.Say(failed.Error())
			if err == nil || errors.Is(err, exit(0)) {
				return exit(exitcode.Failed)
			}
		}
		return err
	}
}

func serveMetrics(m *metrics.Metrics, address string) (*http.Server, error) {
	host, port, err := splitAddress(metricsAddressFlag, address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, usage("--%s: %v", metricsAddressFlag, err)
	}
	if port == 0 {
		console.Say("metrics are at http://" + listener.Addr().String() + "/metrics")
	}
	server := &http.Server{Handler: m.Handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // ends with Close
	return server, nil
}
