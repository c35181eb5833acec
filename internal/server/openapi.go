package server

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"
	"go.yaml.in/yaml/v3"
)

//go:embed openapi/*.yaml
var openAPIFiles embed.FS

func (s *Server) routeOpenAPI() {
	s.route(http.MethodGet, "/api/openapi.yaml", public, nil, func(c echo.Context, _ subject) error {
		description, err := openAPI()
		if err != nil {
			return err
		}
		return c.Blob(http.StatusOK, "application/yaml", description)
	})
}

// openAPI merges the description of each feature into one document.
var openAPI = sync.OnceValues(func() ([]byte, error) {
	names, err := fs.Glob(openAPIFiles, "openapi/*.yaml")
	if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for _, name := range names {
		var part map[string]any
		text, err := openAPIFiles.ReadFile(name)
		if err == nil {
			err = yaml.Unmarshal(text, &part)
		}
		if err == nil {
			err = mergeYAML(merged, part)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	var document bytes.Buffer
	encoder := yaml.NewEncoder(&document)
	encoder.SetIndent(2)
	err = encoder.Encode(merged)
	return document.Bytes(), err
})

// mergeYAML joins maps at every depth, so that one file can add a property to another's schema.
func mergeYAML(into, from map[string]any) error {
	for name, value := range from {
		if into[name] == nil {
			into[name] = value
			continue
		}
		have, haveMap := into[name].(map[string]any)
		more, moreMap := value.(map[string]any)
		if !haveMap || !moreMap {
			return fmt.Errorf("%s is defined twice", name)
		}
		if err := mergeYAML(have, more); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
