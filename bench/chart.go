package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"math"
	"os"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

// Sizes in pixels.
const (
	chartTop       = 76
	chartRowHeight = 44
	chartBarsWidth = 430
)

type chart struct {
	Height, Rival int
	Bars          []bar
}

type bar struct {
	Title, Rival, Ratio string
	Y, Width, Must      int
}

func (s *session) writeChart(contests []contest) error {
	if s.Chart == "" {
		return nil
	}
	svg, err := drawChart(contests)
	if err != nil {
		return err
	}
	return os.WriteFile(s.Chart, svg, 0o644) //nolint:gosec // a picture for the docs
}

func drawChart(contests []contest) ([]byte, error) {
	var drawn []contest
	var longest float64
	for _, c := range contests {
		if ratios := c.ratios(c.rival, rateOf); ratios != nil {
			drawn, longest = append(drawn, c), max(longest, median(ratios), c.must)
		}
	}
	if drawn == nil {
		return nil, errors.New("--chart needs a headline row that both OrderOnce and its rival ran")
	}
	pixels := func(ratio float64) int { return int(math.Round(ratio / longest * chartBarsWidth)) }
	picture := chart{Height: chartTop + len(drawn)*chartRowHeight, Rival: pixels(1)}
	for i, c := range drawn {
		ratio := median(c.ratios(c.rival, rateOf))
		picture.Bars = append(picture.Bars, bar{
			Title: c.title, Rival: c.rival, Ratio: fmt.Sprintf("%.1f×", ratio),
			Y: chartTop + i*chartRowHeight, Width: pixels(ratio), Must: pixels(c.must),
		})
	}
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, picture)
	return svg.Bytes(), err
}
