package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/triage"
)

func TestIndexesFindWhatAScanWould(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	name := func() string {
		return fmt.Sprint([]string{"Cart", "Größe", "queue.(*Ring)."}[random.IntN(3)], random.IntN(400))
	}
	owners := []string{"", "@acme/A", "@acme/b"}
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		shop, shopErr := tx.EnsureProject("acme/shop", time.Now())
		other, otherErr := tx.EnsureProject("acme/other", time.Now())
		check(t, errors.Join(shopErr, otherErr))
		all := make([]triage.Cluster, 500)
		// Some are saved again, under other names or merged away.
		for n := range len(all) + 200 {
			c := &all[n%len(all)]
			c.Title, c.Tests, c.Branches = name()+" and "+name(), []string{"Test" + name()}, []string{fmt.Sprint("branch", random.IntN(3))}
			c.Owners, c.Workings.Excused = strings.Fields(owners[random.IntN(3)]), random.IntN(4) == 0
			if c.LastSeen.At = time.Unix(random.Int64N(1e9), 0); n >= len(all) && n%7 == 0 {
				c.MergedInto = 499
			}
			c.Conclude()
			_, err := tx.SaveCluster([]triage.Project{shop, shop, shop, other}[n%4], c)
			check(t, err)
		}
		slices.SortFunc(all, func(a, b triage.Cluster) int {
			return slices.Compare([]uint64{uint64(viewNumber(b.InboxView())), b.Priority()}, []uint64{uint64(viewNumber(a.InboxView())), a.Priority()})
		})
		for range 150 {
			word := []rune(name())
			from := random.IntN(len(word))
			filter := triage.Filter{
				View:   []triage.InboxView{triage.AllView, triage.OpenView}[random.IntN(2)],
				Search: string(word[from:from+random.IntN(len(word)-from+1)]) + []string{"", " TEST", " 1"}[random.IntN(3)],
				Owner:  []string{"", "", "@ACME/a"}[random.IntN(3)], Branch: []string{"", "", "branch1"}[random.IntN(3)],
			}
			var want, got []triage.ID
			for _, c := range all {
				if c.Project == shop.Name && passes(c, filter) {
					want = append(want, c.ID)
				}
			}
			for page := (Page{Limit: 70}); ; {
				inbox, err := tx.Inbox(shop, filter, page)
				check(t, err)
				for _, item := range inbox.Items {
					got = append(got, item.Cluster.ID)
				}
				if inbox.Total != len(want) {
					t.Fatalf("%+v counts %d, want %d", filter, inbox.Total, len(want))
				}
				if page.Cursor = inbox.Next; page.Cursor == "" {
					break
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%+v gives %v, want %v", filter, got, want)
			}
		}
		return nil
	}))
}

func passes(c triage.Cluster, filter triage.Filter) bool {
	text := c.SearchText(nil)
	lacks := func(word string) bool {
		return !strings.Contains(text+strings.ToLower(strings.Join(c.Owners, "")), word)
	}
	return c.MergedInto == 0 && (filter.View == triage.AllView || filter.View == c.InboxView()) &&
		(filter.Owner == "" || strings.EqualFold(filter.Owner, strings.Join(c.Owners, ""))) &&
		(filter.Branch == "" || filter.Branch == c.Branches[0]) &&
		!slices.ContainsFunc(triage.SearchWords(filter.Search), lacks)
}
