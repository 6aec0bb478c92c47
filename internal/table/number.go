package table

import (
	"math"
	"strconv"
	"strings"
)

// parseNumber reads a cell that uses the given decimal mark, and perhaps groups thousands. NaN is not a number.
func parseNumber(cell string, decimal byte) (float64, bool) {
	plain, grouping := cell, ",'’\u00a0\u202f"
	if decimal == ',' {
		plain, grouping = "", ".'’\u00a0\u202f "
		if !strings.Contains(cell, ".") && !strings.HasSuffix(cell, ",") {
			plain = strings.Replace(cell, ",", ".", 1)
		}
	}
	if value, err := strconv.ParseFloat(plain, 64); err == nil {
		return value, !math.IsNaN(value)
	}
	cell = strings.Replace(cell, "−", "-", 2)
	whole, fraction, hasFraction := strings.Cut(cell, string(decimal))
	if strings.ContainsAny(whole, grouping) {
		if whole = ungroup(whole, grouping); whole == "" {
			return 0, false
		}
	}
	if hasFraction {
		if fraction == "" {
			return 0, false
		}
		whole += "." + fraction
	}
	value, err := strconv.ParseFloat(whole, 64)
	return value, err == nil && !math.IsNaN(value)
}

// ungroup turns "-1,234,567" into "-1234567", and what is not grouped in threes into "".
func ungroup(whole, marks string) string {
	for _, mark := range marks {
		whole = strings.ReplaceAll(whole, string(mark), ",")
	}
	groups := strings.Split(whole, ",")
	if lead := strings.TrimLeft(groups[0], "+-"); lead == "" || len(lead) > 3 || lead[0] == '0' {
		return ""
	}
	for _, group := range groups[1:] {
		if len(group) != 3 || strings.Trim(group, "0123456789") != "" {
			return ""
		}
	}
	return strings.Join(groups, "")
}

// isNumber accepts either decimal mark.
func isNumber(cell string) bool {
	if _, ok := parseNumber(cell, '.'); ok {
		return true
	}
	_, ok := parseNumber(cell, ',')
	return ok
}

func countNumbers(cells []string) (n int) {
	for _, cell := range cells {
		if isNumber(cell) {
			n++
		}
	}
	return n
}

func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "--", "nan", "-nan", "na", "n/a", "#n/a", "null", "none":
		return true
	}
	return false
}
