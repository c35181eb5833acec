package server

func init() { openTo(ciAndAdmins, "POST /api/v1/proofs") }
