package server

import "github.com/prometheus/client_golang/prometheus"

func described(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	writeFailures     = described("racedesk_write_failures_total", "Writes to the data folder that failed.")
	databaseBytes     = described("racedesk_database_size_bytes", "Size of the database file.")
	diskBytes         = described("racedesk_disk_size_bytes", "Size of the file system that holds the data folder.")
	diskFreeBytes     = described("racedesk_disk_free_bytes", "Space that the server can still use there.")
	deliveriesWaiting = described("racedesk_deliveries_waiting", "Deliveries to GitHub and to webhooks that are not yet made.")
	deliveriesFailing = described("racedesk_deliveries_failing", "Waiting deliveries whose last attempt failed.")
	deliveryFailures  = described("racedesk_delivery_failures_total", "Attempts at a delivery that failed.")
	gitHubErrors      = described("racedesk_github_errors_total", "Requests to GitHub that went wrong.", "cause")
	certificateExpiry = described("racedesk_tls_expiry_timestamp_seconds", "When the TLS certificate in use expires.")
)

// stateCollector asks the server's parts how they stand. None of them reads the database to answer.
type stateCollector struct{ *Server }

// Describe names nothing, which lets Collect give what this server has.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (s stateCollector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
	counter := func(desc *prometheus.Desc, value uint64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	counter(writeFailures, s.store.WriteFailures())
	if space, err := s.store.Space(); err != nil {
		metrics <- prometheus.NewInvalidMetric(diskBytes, err)
	} else {
		gauge(databaseBytes, space.Database)
		gauge(diskBytes, space.Disk)
		gauge(diskFreeBytes, space.Free)
	}
	outbox := s.outbox.Status()
	gauge(deliveriesWaiting, int64(outbox.Waiting))
	gauge(deliveriesFailing, int64(outbox.Failing))
	counter(deliveryFailures, outbox.Failures)
	if s.github != nil {
		for cause, count := range s.github.GitHub.Failures() {
			counter(gitHubErrors, count, cause)
		}
	}
	if s.certificate != nil {
		gauge(certificateExpiry, s.certificate.Expiry().Unix())
	}
}
