package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const retailHeader = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"

func retailDir(t *testing.T, csv string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "day.csv"), []byte(csv), 0o600))
	return dir
}

func TestPercentileIsByNearestRank(t *testing.T) {
	var latencies []time.Duration
	for n := range time.Duration(200) {
		latencies = append(latencies, n+1)
	}
	assert.EqualValues(t, 100, percentile(latencies, 50))
	assert.EqualValues(t, 198, percentile(latencies, 99))
	assert.EqualValues(t, 1, percentile(latencies[:1], 99))
}

func TestRatiosPairTheRounds(t *testing.T) {
	ours, theirs := rounds{{rate: 10}, {rate: 90}, {rate: 40}}, rounds{{rate: 5}, {rate: 10}, {rate: 20}}
	assert.Equal(t, "2.00× (2.00–9.00)", spread(ours.over(theirs, rateOf)), "the ratio of the medians would be 4")
	assert.InDelta(t, 2.5, median([]float64{4, 1, 3, 2}), 0)
}

func TestRetailRowsBecomeBaskets(t *testing.T) {
	data, err := readRetail(retailDir(t, retailHeader+
		"1,A1,\"MUG, BLUE \",6,2010-12-01,1.15,7,UK\n"+ // 1.15 * 100 is 114.99… as a float
		"2,a1,,1,2010-12-01,0.0,,UK\n"+
		"C3,B2,RETURNED,-1,2010-12-01,2.0,7,UK\n"+
		"1,A1,MUG,2,2010-12-01,3,7,UK\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"A1", "a1"}, data.skus)
	require.Len(t, data.baskets, 2)
	assert.JSONEq(t, `{"items":[{"sku":"A1","name":"MUG, BLUE","quantity":6,"unit_price":115},
		{"sku":"A1","name":"MUG","quantity":2,"unit_price":300}]}`, string(data.baskets[0]))
	assert.JSONEq(t, `{"items":[{"sku":"a1","quantity":1,"unit_price":0}]}`, string(data.baskets[1]))
}

func TestRetailFaults(t *testing.T) {
	data, err := readRetail(filepath.Join(t.TempDir(), "absent"))
	require.NoError(t, err)
	assert.Empty(t, data.baskets)

	_, err = readRetail(retailDir(t, "sku,price\n"))
	require.ErrorContains(t, err, "InvoiceNo")
	_, err = readRetail(retailDir(t, retailHeader+"1,A1,MUG,six,2010-12-01,1.15,7,UK\n"))
	require.ErrorContains(t, err, "line 2")
}

func TestOneShopperNeverRepeatsABasket(t *testing.T) {
	catalogue, seen := newCatalogue(nil), map[string]bool{}
	for n := range 3 * products {
		lines := 1 + n%3
		if n == 0 {
			lines = bigOrderLines
		}
		var basket struct{ Items []retailLine }
		require.NoError(t, json.Unmarshal(appendBasket(nil, catalogue, n, 1, lines), &basket))
		quantities := map[string]int{}
		for _, line := range basket.Items {
			quantities[line.SKU] += line.Quantity
		}
		require.Len(t, quantities, lines)
		seen[fmt.Sprint(quantities)] = true // printed in the order of the keys
	}
	assert.Len(t, seen, 3*products)
}

func TestKeysAreScatteredUUIDs(t *testing.T) {
	keys, prefixes := map[string]bool{}, map[string]bool{}
	for n := range 10_000 {
		require.EqualValues(t, 4, uuid.MustParse(keyOf(n)).Version())
		keys[keyOf(n)], prefixes[keyOf(n)[:2]] = true, true
	}
	assert.Len(t, keys, 10_000)
	assert.Len(t, prefixes, 256)
}

func TestVerdictsAndChart(t *testing.T) {
	c := contest{headlineRow: headlineRows[0], results: map[string]rounds{
		orderonce: {{rate: 350, p99Ms: 5}},
		fiber:     {{rate: 100, p99Ms: 10}},
	}}
	assert.Equal(t, []string{"3.50×", "3×: met", "4×: **missed**", "0.50; under ⅓: **missed**"}, c.summary(c.ratios(fiber, rateOf))[2:])

	svg, err := drawChart([]contest{c})
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(svg, new(struct{})))
	assert.True(t, bytes.Contains(svg, []byte(">3.5×<")))
}

func TestBadFlagsAreRefused(t *testing.T) {
	for flag, want := range map[string]string{
		"--rows=smal":         "must be one of",
		"--rounds=0":          "1 or more",
		"--pool=orderonce=4":  "write a baseline",
		"--pool=smal/fiber=4": "write a baseline",
	} {
		_, err := newParser(new(options)).Parse([]string{flag})
		assert.ErrorContains(t, err, want, flag)
	}
}
