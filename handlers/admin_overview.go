package handlers

import (
	"context"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/web"
)

var overviewPeriods = []web.Period{
	{Name: "6h", Label: "6 hours", Steps: 24, Step: 15 * time.Minute},
	{Name: "24h", Label: "24 hours", Steps: 24, Step: time.Hour},
	{Name: "7d", Label: "7 days", Steps: 28, Step: 6 * time.Hour},
}

func (a *admin) overviewPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	i := slices.IndexFunc(overviewPeriods, func(p web.Period) bool { return p.Name == c.DefaultQuery("period", "24h") })
	if i < 0 {
		return nil, models.Invalid("period", "must be 6h, 24h or 7d")
	}
	chosen := overviewPeriods[i]
	overview, err := a.service.Overview(ctx, chosen.Steps, chosen.Step)
	return web.OverviewPage{Overview: overview, Periods: overviewPeriods, Chosen: chosen}, err
}
