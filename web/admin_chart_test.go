package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orderonce/orderonce/models"
)

func TestChartStacksKindsOnARoundScale(t *testing.T) {
	steps := make([]models.Stopped, 28)
	steps[1] = models.Stopped{Replayed: 100, InWindow: 50}
	saturdayEvening := time.Date(2027, 1, 2, 18, 0, 0, 0, time.UTC)
	chart := OverviewPage{Overview: &models.Overview{From: saturdayEvening, Step: 6 * time.Hour, Steps: steps}}.Chart()

	assert.Equal(t, GridLine{Y: "0.00%", Count: 200}, chart.Lines[gridSteps])
	assert.Equal(t, []BarPart{{"replayed", "50.00%", "50.00%"}, {"in-window", "25.00%", "25.00%"}}, chart.Bars[1].Parts)
	assert.Empty(t, chart.Bars[0].Parts)
	assert.Equal(t, []string{"", "Sun", "Mon"}, []string{chart.Bars[0].Label, chart.Bars[1].Label, chart.Bars[5].Label})
}
