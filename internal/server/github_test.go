package server

func init() {
	openTo(triagers, "POST /api/v1/clusters/:id/issue", "POST /clusters/:id/issue", "POST /deliveries", "POST /api/v1/deliveries/retry")
	openTo(everyone, "POST /api/v1/github/webhook")
	openTo(admins, "GET /api/v1/github/setup")
}
