package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const defaultPageLimit, maxPageLimit = 50, 500

// pageOf reads ?limit= and ?cursor=.
func pageOf(c echo.Context) (store.Page, error) {
	limit, err := numberParam(c, "limit", 1, math.MaxInt)
	return store.Page{Limit: min(limit, maxPageLimit), Cursor: c.QueryParam("cursor")}, err
}

// numberParam reads a whole number from the query. One that is absent or empty is 0.
func numberParam(c echo.Context, name string, least, most int) (int, error) {
	text := c.QueryParam(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least {
		return 0, refusal.Malformed.Errorf("%s must be a whole number from %d up, and is %q", name, least, text)
	}
	if n > most {
		return 0, refusal.Malformed.Errorf("%s must be at most %d, and is %d", name, most, n)
	}
	return n, nil
}

func idParam(c echo.Context) (triage.ID, error) {
	id, err := triage.ParseID(c.Param("id"))
	if err != nil {
		return 0, refusal.NotFound.Errorf("%v", err)
	}
	return id, nil
}

func loadByID[T any](c echo.Context, load func(triage.ID) (T, error)) (value T, err error) {
	id, err := idParam(c)
	if err != nil {
		return value, err
	}
	return load(id)
}

// strictJSON is the server's binder. It decodes the body, whatever its Content-Type, and takes an empty one as {}.
// An unknown field is an error, so that a misspelt setting is not ignored.
type strictJSON struct{}

func (strictJSON) Bind(into any, c echo.Context) error {
	decoder := json.NewDecoder(c.Request().Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return bodyRefusal("the body is not the JSON that this route takes", err)
	}
	return nil
}

// withheld hides a field of a stored type from the API. An answer that embeds the type declares it
// under the same JSON name, with omitzero.
type withheld struct{}

// mapList converts the items of a list.
func mapList[A, B any](list store.List[A], convert func(A) B) store.List[B] {
	items := make([]B, len(list.Items))
	for i, item := range list.Items {
		items[i] = convert(item)
	}
	return store.List[B]{Items: items, Total: list.Total, Next: list.Next}
}

// slicePage cuts a page out of a list that is in memory. Its cursor is an offset.
func slicePage[T any](all []T, page store.Page) (store.List[T], error) {
	start, err := strconv.Atoi(cmp.Or(page.Cursor, "0"))
	if err != nil || start < 0 {
		return store.List[T]{}, store.ErrBadCursor
	}
	start = min(start, len(all))
	end := min(len(all), start+cmp.Or(page.Limit, defaultPageLimit))
	list := store.List[T]{Items: all[start:end], Total: len(all)}
	if end < len(all) {
		list.Next = strconv.Itoa(end)
	}
	return list, nil
}

// answerRead answers with the JSON of what one transaction reads.
func answerRead[T any](s *Server, c echo.Context, read func(*store.Tx) (T, error)) error {
	value, err := store.Read(s.store, read)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, value)
}

// answerList answers with the page of a list that the query asks for.
func answerList[T any](s *Server, c echo.Context, list func(*store.Tx, store.Page) (store.List[T], error)) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	return answerRead(s, c, func(tx *store.Tx) (store.List[T], error) { return list(tx, page) })
}

// withJSON gives a handler the request's body.
func withJSON[T any](handle func(echo.Context, subject, T) error) handler {
	return func(c echo.Context, about subject) error {
		var request T
		if err := c.Bind(&request); err != nil {
			return err
		}
		return handle(c, about, request)
	}
}

// withForm gives a handler the form that was posted, which once has read.
func withForm(handle func(echo.Context, subject, url.Values) error) handler {
	return func(c echo.Context, about subject) error {
		return handle(c, about, c.Request().PostForm)
	}
}

// resultParam reads ?result=, which is empty for all runs.
func resultParam(c echo.Context) (triage.Result, error) {
	result := triage.Result(c.QueryParam("result"))
	if !slices.Contains(views.RunFilters, result) {
		return "", refusal.Malformed.Errorf("result must be passed, failed or incomplete, and is %q", result)
	}
	return result, nil
}
