package githubtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

type object = map[string]any

// fixture reads a file of the npm packages that .ci/install-github-fixtures installs.
func fixture(path string) ([]byte, error) {
	dir := os.Getenv("RACEDESK_GITHUB_FIXTURES")
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		dir = filepath.Join(cache, "racedesk", "github-fixtures")
	}
	return os.ReadFile(filepath.Join(dir, "node_modules", "@octokit", path))
}

func need[T any](t testing.TB, load func() (T, error)) T {
	t.Helper()
	value, err := load()
	if errors.Is(err, os.ErrNotExist) {
		testenv.Missing(t, "GitHub's API description and webhook examples are not installed (.ci/install-github-fixtures)")
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

var reference = lazyregexp.New(`"#/components/([^/"]+)/([^/"]+)`)

// loadSpec keeps the paths that the fake serves and what they refer to, since the whole is slow to load.
var loadSpec = sync.OnceValues(func() (*openapi3.T, error) {
	text, err := fixture("openapi/generated/api.github.com.json")
	var whole struct {
		Paths      map[string]json.RawMessage
		Components map[string]map[string]json.RawMessage
	}
	if err == nil {
		err = json.Unmarshal(text, &whole)
	}
	if err != nil {
		return nil, err
	}
	paths, components := object{}, map[string]object{}
	var keep func(json.RawMessage)
	keep = func(part json.RawMessage) {
		for _, match := range reference.FindAllSubmatch(part, -1) {
			kind, name := string(match[1]), string(match[2])
			if components[kind] == nil {
				components[kind] = object{}
			}
			if components[kind][name] == nil {
				components[kind][name] = whole.Components[kind][name]
				keep(whole.Components[kind][name])
			}
		}
	}
	for _, route := range routes {
		paths[route.path] = whole.Paths[route.path]
		keep(whole.Paths[route.path])
	}
	if text, err = json.Marshal(object{"openapi": "3.0.3", "paths": paths, "components": components}); err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(text)
})

// example gives the description's example of an operation's reply, with changes.
func example(spec *openapi3.T, method, path string, changes object) object {
	responses := spec.Paths.Value(path).GetOperation(method).Responses
	response := responses.Status(http.StatusOK)
	if response == nil {
		response = responses.Status(http.StatusCreated)
	}
	examples := response.Value.Content.Get("application/json").Examples
	value := examples[slices.Sorted(maps.Keys(examples))[0]].Value.Value
	if list, isList := value.([]any); isList {
		value = list[0]
	}
	return overlay(value, changes)
}

// overlay copies an object, and changes the fields that are given at any depth.
func overlay(base any, changes object) object {
	result := object{}
	if fields, ok := base.(object); ok {
		maps.Copy(result, fields)
	}
	for name, value := range changes {
		if inner, nested := value.(object); nested {
			value = overlay(result[name], inner)
		}
		result[name] = value
	}
	return result
}

var pathParameter = lazyregexp.New(`\{(\w+)\}`)

func validateRequest(spec *openapi3.T, served route, request *http.Request) (*openapi3filter.RequestValidationInput, error) {
	item := spec.Paths.Value(served.path)
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: map[string]string{},
		Route:   &routers.Route{Spec: spec, Path: served.path, PathItem: item, Method: served.method, Operation: item.GetOperation(served.method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	for _, match := range pathParameter.FindAllStringSubmatch(served.path, -1) {
		input.PathParams[match[1]] = request.PathValue(match[1])
	}
	return input, openapi3filter.ValidateRequest(context.WithoutCancel(request.Context()), input)
}

func validateReply(input *openapi3filter.RequestValidationInput, status int, header http.Header, body []byte) error {
	return openapi3filter.ValidateResponse(context.WithoutCancel(input.Request.Context()), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: status, Header: header, Body: io.NopCloser(bytes.NewReader(body)),
	})
}

// brief leaves out the schema and the value, which a validation error prints in full.
func brief(err error) string {
	text, _, _ := strings.Cut(err.Error(), "\nSchema:")
	return text
}

// page gives the part of a list that a request asks for, and links to the next.
func page[T any](c *call, items []T, show func(T) object) []object {
	query := c.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	if size = min(size, 100); size < 1 {
		size = 30
	}
	number, _ := strconv.Atoi(query.Get("page"))
	start := min(len(items), (max(number, 1)-1)*size)
	if start+size < len(items) {
		query.Set("page", strconv.Itoa(max(number, 1)+1))
		c.header.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.Path, query.Encode()))
	}
	shown := []object{}
	for _, item := range items[start:min(len(items), start+size)] {
		shown = append(shown, show(item))
	}
	return shown
}
