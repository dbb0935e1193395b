package permission

import (
	"net/url"
	"strings"
	"unicode"

	"github.com/verboo-kernel/verboo/events"
)

// hearTool judges the tool itself, with the name and the address that it is given.
func (h *hearing) hearTool() {
	if h.readOnly && actsFreely(h.Access) {
		h.mustNotWrite(h.Tool + ", since it may change things")
	}
	host := hostOf(h.Reaches)
	reaches := func(r *rule) bool {
		return h.Reaches != "" && (r.spec == "" || r.text.matches("domain:"+host) || r.text.matches(strings.ToLower(h.Reaches)))
	}
	fitsTool := func(r *rule) bool {
		return r.names(h.Tool) && (r.spec == "" || reaches(r) || h.Names != "" && r.text.matches(strings.ToLower(h.Names)))
	}
	fitsHost := func(r *rule) bool { return r.is("WebFetch") && reaches(r) }
	what, wanted := "using "+h.Tool, h.Tool
	if h.Names != "" && h.Names == strings.TrimSpace(h.Names) {
		what, wanted = what+" for "+h.Names, wanted+"("+escape(h.Names, escapable)+")"
	}
	if host != "" {
		what, wanted = "reaching "+host+" with "+h.Tool, h.Tool+"(domain:"+escape(host, escapable)+")"
	}
	h.restrict(what, func(r *rule) bool { return fitsTool(r) || fitsHost(r) })
	if h.Reaches != "" && host == "" {
		h.suspect(h.Reaches, func(r *rule) bool { return r.is("WebFetch") || r.names(h.Tool) })
	}
	h.approved = h.permits(fitsTool)

	touches := h.Reads+h.Writes+h.Runs != ""
	needsApproval := actsFreely(h.Access) || h.Effect == events.EffectReads || h.Reaches != ""
	if touches && !needsApproval {
		return // the defaults are matched against its path or command
	}
	d := h.defaults.last(h.Tool, true, matchesAny(h.Names, h.Reaches, host))
	if d.Category == "*" && d.Decision == events.Ask && !needsApproval {
		return
	}
	allowed := h.apply(d, what) || h.approved || !actsFreely(h.Access) && h.permits(fitsHost)
	if !allowed && (needsApproval || d.Decision == events.Ask) {
		h.want(needs(what), wanted, false)
	}
}

// hostOf returns the host of an address, or nothing if it cannot be sure of it.
func hostOf(address string) string {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	// Other characters are mapped to ASCII before a host is looked up.
	if err != nil || strings.ContainsFunc(parsed.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return ""
	}
	return strings.TrimRight(strings.ToLower(parsed.Hostname()), ".")
}
