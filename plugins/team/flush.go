package team

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	flushWait = 3 * time.Second
	flushPoll = 10 * time.Millisecond // the sender may be another process
	// parcelLife keeps a webhook that is gone for good from delaying every run.
	parcelLife = 7 * 24 * time.Hour
)

func (p *plugin) run(ctx context.Context, host *sdk.Host) {
	var couriers sync.WaitGroup
	for _, c := range p.couriers {
		couriers.Go(func() { c.run(ctx, host) })
	}
	couriers.Wait()
}

func (p *plugin) wake() {
	for _, c := range p.couriers {
		c.wake()
	}
}

// flush waits a few seconds for the outbox to empty, unless no courier will try
// again in that time. It reports what is undelivered, and is silent if nothing is.
func (p *plugin) flush(ctx context.Context) (report string) {
	deadline := time.Now().Add(flushWait)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	dueInTime := func(parcel parcel) bool {
		c := p.couriers[parcel.To]
		return c != nil && c.triesBefore(deadline)
	}
	p.wake()
	for {
		left, err := p.store.outbox()
		if ctx.Err() != nil || !slices.ContainsFunc(left, dueInTime) {
			lines := p.expireAndDescribe(left)
			if err != nil {
				lines = append(lines, err.Error())
			}
			return strings.Join(lines, "\n")
		}
		time.Sleep(flushPoll)
	}
}

// expireAndDescribe gives up on the parcels that are too old, and describes all, by member.
func (p *plugin) expireAndDescribe(left []parcel) (lines []string) {
	for len(left) > 0 {
		oldest := left[0]
		var waiting, expired int
		left = slices.DeleteFunc(left, func(parcel parcel) bool {
			switch {
			case parcel.To != oldest.To:
				return false
			case time.Since(parcel.Time) > parcelLife && p.store.remove(parcel) == nil:
				expired++
			default:
				waiting++
			}
			return true
		})
		if expired > 0 {
			lines = append(lines, fmt.Sprintf("Gave up on %s to %s after a week: %s. See \"verboo team inbox\".", prose.Count(expired, "team message"), oldest.To, p.obstacle(oldest)))
		}
		if waiting > 0 {
			lines = append(lines, fmt.Sprintf("%s to %s undelivered: %s. The next run in this project tries again.", prose.Count(waiting, "team message"), oldest.To, p.obstacle(oldest)))
		}
	}
	return lines
}

// obstacle says why a parcel has not been delivered.
func (p *plugin) obstacle(parcel parcel) string {
	var to *member
	if p.roster != nil {
		to = find(p.roster.Members, parcel.To)
	}
	if to == nil || to.Webhook == "" {
		return rosterFile + " has no webhook for this name"
	}
	return cmp.Or(to.obstacle, parcel.LastError, "the webhook has not answered yet")
}
