package dataset

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/thzlab/thzlab/internal/safefile"
)

// ErrTryMirror is the advice in the error of a failed download.
var ErrTryMirror = errors.New("try again, or name a mirror")

// A Public data set can be downloaded.
type Public struct {
	Name, URL string
	// SHA256 is of each file's unpacked content, so that it holds for mirrors that packed it again.
	SHA256 [len(publicFiles)]string
}

var publicFiles = [...]string{
	"train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz", "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz",
}

// MNIST is by Yann LeCun, Corinna Cortes and Christopher J. C. Burges.
var MNIST = Public{"mnist", "https://ossci-datasets.s3.amazonaws.com/mnist", [...]string{
	"ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
	"65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
	"0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
	"ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}}

// FashionMNIST is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research.
var FashionMNIST = Public{"fashion-mnist", "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion", [...]string{
	"c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
	"bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
	"5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
	"0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}}

// Named returns a public data set.
func Named(name string) (Public, error) {
	for _, public := range []Public{MNIST, FashionMNIST} {
		if public.Name == name {
			return public, nil
		}
	}
	return Public{}, fmt.Errorf("no data set %q; use %s or %s", name, MNIST.Name, FashionMNIST.Name)
}

// Folder is where Load looks for the set: in the user's cache.
func (p Public) Folder() string {
	cache, _ := os.UserCacheDir() // without one, the current folder serves
	return filepath.Join(cache, "thzlab", p.Name)
}

func fetched(p Public) bool {
	_, err := os.Stat(filepath.Join(p.Folder(), publicFiles[len(publicFiles)-1]))
	return err == nil
}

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

// Fetch downloads the files that the folder lacks, and checks them all.
func (p Public) Fetch(ctx context.Context, folder string) error {
	for i, name := range publicFiles {
		path := filepath.Join(folder, name)
		if data, err := os.ReadFile(path); err == nil {
			if checksum(data) != p.SHA256[i] {
				return fmt.Errorf("%s is not %s's file of that name; remove it or choose another folder", path, p.Name)
			}
			continue
		}
		url := strings.TrimSuffix(p.URL, "/") + "/" + name
		data, err := download(ctx, url)
		if err != nil {
			return fmt.Errorf("cannot download %s: %w; %w", name, err, ErrTryMirror)
		}
		if checksum(data) != p.SHA256[i] {
			return fmt.Errorf("%s has the wrong checksum and was not saved; %w", url, ErrTryMirror)
		}
		if err := safefile.Create(path, safefile.Bytes(data)); err != nil {
			return err
		}
	}
	return nil
}

func download(ctx context.Context, url string) ([]byte, error) {
	const limit = 100 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: 20 * time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server says %s", response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, limit))
}

// checksum is empty for data that does not unpack.
func checksum(data []byte) string {
	r, err := unzipped(bytes.NewReader(data))
	if err != nil {
		return ""
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(r, MaxBytes)); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
