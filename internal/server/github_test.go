package server

func init() {
	openTo(triagers, "POST /api/v1/clusters/:id/issue", "POST /clusters/:id/issue", "POST /deliveries")
	openTo(everyone, "POST /api/v1/github/webhook")
	openTo(admins, "GET /api/v1/github/setup")
}
