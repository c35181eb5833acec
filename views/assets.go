package views

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
)

//go:embed assets
var assetFiles embed.FS

// Asset is a file that the pages refer to.
type Asset struct {
	// Path changes with the content, so a browser may keep the file for ever.
	Path        string
	ContentType string
	Content     []byte
}

var (
	stylesheet    = newAsset("racedesk", "css", "text/css; charset=utf-8", "assets/css/*.css")
	icon          = newAsset("icon", "svg", "image/svg+xml", "assets/icon.svg")
	inboxScript   = newAsset("inbox", "js", "text/javascript; charset=utf-8", "assets/inbox.js")
	meetingScript = newAsset("meeting", "js", "text/javascript; charset=utf-8", "assets/meeting.js")
)

// Assets lists the files that the server must serve.
func Assets() []Asset { return []Asset{stylesheet, icon, inboxScript, meetingScript} }

// newAsset joins the embedded files that match pattern, in name order.
func newAsset(name, extension, contentType, pattern string) Asset {
	files, err := fs.Glob(assetFiles, pattern)
	if err != nil {
		panic(err)
	}
	var content []byte
	for _, file := range files {
		part, err := assetFiles.ReadFile(file)
		if err != nil {
			panic(err)
		}
		content = append(content, part...)
	}
	sum := sha256.Sum256(content)
	return Asset{Path: fmt.Sprintf("/assets/%s-%x.%s", name, sum[:6], extension), ContentType: contentType, Content: content}
}
