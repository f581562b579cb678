// Package console serves the operator's console: static files that use the same
// routes, and the same token, as any other client.
package console

import (
	"embed"
	"net/http"
	"path"
)

//go:embed assets
var assets embed.FS

// policy lets the page load and call nothing but this service, keeps it out of
// other sites' frames, and makes the browser refuse to treat any string as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the page at /, and its files under /console/.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		name := path.Base(r.URL.Path)
		if name == "/" {
			name = "index.html"
		}
		http.ServeFileFS(w, r, assets, "assets/"+name)
	})
}
