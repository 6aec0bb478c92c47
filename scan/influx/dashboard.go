package influx

import _ "embed"

// Dashboard is a Grafana dashboard of what is shipped, for an InfluxDB data source that speaks Flux.
//
//go:embed dashboard.json
var Dashboard string
