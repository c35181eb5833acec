package server

func init() { openTo(serverAdmin, "POST /api/v1/check") }
