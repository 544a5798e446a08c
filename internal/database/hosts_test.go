package database

import (
	"errors"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
)

func TestChoose(t *testing.T) {
	node := func(cluster string, passes int) *host {
		return &host{config: &mysql.Config{}, server: server{cluster: cluster}, passes: passes}
	}
	dead := &host{config: &mysql.Config{}, fault: errors.New("refused")}
	const none = -1
	for _, test := range []struct {
		name        string
		all         []*host
		inUse, want int
	}{
		{"the first at the start", []*host{node("a", 1), node("a", 1)}, none, 0},
		{"the next when one fails", []*host{dead, node("a", 1), node("a", steadyProbes)}, 0, 1},
		{"not one that has only just come back", []*host{node("a", 1), node("a", steadyProbes)}, 1, 1},
		{"an earlier one once it is steady", []*host{node("a", steadyProbes), node("a", steadyProbes)}, 1, 0},
		{"never an old primary that comes back writable", []*host{node("old", steadyProbes), node("new", steadyProbes)}, 1, 1},
		{"neither of two separate writers", []*host{node("a", 1), node("b", 1)}, none, none},
		{"none when all fail", []*host{dead, dead}, 0, none},
	} {
		at := func(i int) *host {
			if i == none {
				return nil
			}
			return test.all[i]
		}
		chosen, err := choose(test.all, at(test.inUse))
		assert.Same(t, at(test.want), chosen, test.name)
		assert.Equal(t, test.want == none, err != nil, test.name)
	}
}
