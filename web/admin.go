package web

import (
	"embed"
	"html/template"
	"io"
	"io/fs"
	"path"
	"strings"
)

// AdminAssets holds the admin pages' style sheet, under admin/.
//
//go:embed admin/*.css
var AdminAssets embed.FS

//go:embed admin/*.html admin/pages/*.html
var adminSources embed.FS

// adminTemplates holds each page, by its file's name, within its own copy of the frame.
var adminTemplates = func() map[string]*template.Template {
	frame := template.Must(template.New("frame.html").Funcs(adminFunctions).ParseFS(adminSources, "admin/*.html"))
	files, _ := fs.Glob(adminSources, "admin/pages/*.html") // fails only for a bad pattern
	pages := map[string]*template.Template{}
	for _, file := range files {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(frame.Clone()).ParseFS(adminSources, file))
	}
	return pages
}()

// AdminPage is what one admin page shows.
type AdminPage interface {
	// place names the page's file, and its section in the menu.
	place() (file, section string)
}

// AdminFrame is a page and what surrounds it.
type AdminFrame struct {
	Page     AdminPage
	SignedIn bool
	Search   string
	// Done names a change that was just made, by a key of notices.
	Done string
	// Problem says why a request was refused, a sentence or a line of a file at a time.
	Problem []string
}

// Section is the entry of the menu that the page belongs to.
func (f AdminFrame) Section() string {
	_, section := f.Page.place()
	return section
}

// Notice tells of the change that was just made, if any.
func (f AdminFrame) Notice() string { return notices[f.Done] }

// Render writes the whole page.
func (f AdminFrame) Render(w io.Writer) error {
	file, _ := f.Page.place()
	return adminTemplates[file].Execute(w, f)
}
