package web

import (
	"fmt"
	"time"

	"github.com/orderonce/orderonce/models"
)

// Chart is stacked bars, placed in percentages so that it fits any width and its text keeps its size.
type Chart struct {
	Lines    []GridLine
	Bars     []Bar
	BarWidth string
}

// GridLine marks a count.
type GridLine struct {
	Y     string
	Count int64
}

// Bar is one step of time. Most have no Label.
type Bar struct {
	models.Stopped
	From     time.Time
	X, Label string
	Parts    []BarPart
}

// BarPart is one kind of duplicate. Kind is its CSS class.
type BarPart struct{ Kind, Y, Height string }

const (
	gridSteps  = 4
	barsALabel = 6
	barShare   = 0.72 // of its step's width
)

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// Chart draws the duplicates that were stopped.
func (p OverviewPage) Chart() Chart {
	var tallest int64
	for _, step := range p.Steps {
		tallest = max(tallest, step.Total())
	}
	gap := roundUp((tallest + gridSteps - 1) / gridSteps)
	top, slots := float64(gap*gridSteps), float64(len(p.Steps))
	chart := Chart{BarWidth: percent(barShare / slots)}
	for line := range int64(gridSteps + 1) {
		chart.Lines = append(chart.Lines, GridLine{Y: percent(1 - float64(line*gap)/top), Count: line * gap})
	}
	for i, step := range p.Steps {
		bar := Bar{Stopped: step, From: p.From.Add(time.Duration(i) * p.Step), X: percent((float64(i) + (1-barShare)/2) / slots)}
		bar.Label = label(i, bar.From, p.Step)
		var stacked int64
		stack := func(kind string, count int64) {
			if stacked += count; count > 0 {
				bar.Parts = append(bar.Parts, BarPart{kind, percent(1 - float64(stacked)/top), percent(float64(count) / top)})
			}
		}
		stack("replayed", step.Replayed)
		stack("changed", step.Changed)
		stack("in-window", step.InWindow)
		chart.Bars = append(chart.Bars, bar)
	}
	return chart
}

// label names every few bars by the hour or, where they span more than a day, each midnight by its day.
func label(index int, from time.Time, step time.Duration) string {
	const day = 24 * time.Hour
	switch byDays := barsALabel*step > day; {
	case byDays && from.Equal(from.Truncate(day)):
		return from.UTC().Format("Mon")
	case !byDays && index%barsALabel == 0:
		return from.UTC().Format("15:04")
	default:
		return ""
	}
}

// roundUp returns the first of 1, 2, 5, 10, 20, 50… that is at least n.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, digit := range []int64{1, 2, 5} {
			if digit*power >= n {
				return digit * power
			}
		}
	}
}
