package server

// addFeatures lists every feature. Each adds its routes.
func (s *Server) addFeatures() {
	s.routeOperations()
	s.routeOpenAPI()
	s.routeCheck()
	s.routeBackup()

	s.routeSignIn()
	s.routeProviders()
	s.routeProjects()
	s.routeMembers()
	s.routeSettings()

	s.routeRuns()
	s.routeVerdicts()
	s.routeCommits()
	s.routeProofs()

	s.routePages()
	s.routeOverview()
	s.routeInbox()
	s.routeClusters()
	s.routeClusterChanges()
	s.routePlans()
	s.routeBisections()
	s.routeDiagnoses()
	s.routeDiagnosisPages()
	s.routeSuppressions()
	s.routeSuppressionPages()

	s.routeGitHub()
	s.routeIssues()
	s.routeWebhook()
	s.routeDeliveries()
}
