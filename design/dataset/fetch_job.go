package dataset

import (
	"cmp"
	"context"
)

// Fetch downloads a public data set and checks it, and returns its folder. An empty folder is the one in which
// training looks by default, and an empty url is the set's own.
func Fetch(ctx context.Context, name, folder, url string) (string, error) {
	public, err := Named(name)
	if err != nil {
		return "", err
	}
	public.URL, folder = cmp.Or(url, public.URL), cmp.Or(folder, public.Folder())
	return folder, public.Fetch(ctx, folder)
}
