package server

import "github.com/getkin/kin-openapi/openapi3filter"

func init() {
	openTo(serverAdmin, "GET /api/v1/backup")
	openapi3filter.RegisterBodyDecoder("application/zstd", openapi3filter.FileBodyDecoder)
}
