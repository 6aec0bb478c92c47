package scan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

var errFolderLost = errors.New("was deleted, moved or replaced during the scan")

// folderGuard notices that a scan's folder is no longer the one being written. An open file would take records all the same.
type folderGuard struct {
	folder  *Folder
	journal fs.FileInfo // before the last record
	written bool
	files   []string
}

func guardFolder(folder *Folder) (g folderGuard, err error) {
	g.folder = folder
	for _, name := range []string{HeaderFile, BenchFile, CalibrationFile, ModelFile, ObjectFile, OpticsFile} {
		if _, err := os.Stat(folder.Path(name)); err == nil {
			g.files = append(g.files, name)
		}
	}
	g.journal, err = os.Stat(folder.Path(JournalFile))
	return g, err
}

// holdsJournal is called before each record. The journal has to be the same file, and to have grown by the last one.
func (g *folderGuard) holdsJournal() bool {
	now, err := os.Stat(g.folder.Path(JournalFile))
	if err != nil || !os.SameFile(now, g.journal) || g.written && now.Size() <= g.journal.Size() {
		return false
	}
	g.journal, g.written = now, true
	return true
}

// holdsFiles reports whether the folder still has the scan's header and all that it began with.
func (g *folderGuard) holdsFiles() bool {
	now, err := Open(g.folder.Dir)
	return err == nil && now.Header.ID == g.folder.Header.ID && g.missing() == ""
}

func (g *folderGuard) missing() string {
	for _, name := range g.files {
		if _, err := os.Stat(g.folder.Path(name)); err != nil {
			return name
		}
	}
	return ""
}

// loss says what is left.
func (g *folderGuard) loss(measured Status) error {
	left := "nothing of it is left there; resume it where it was moved to, or scan anew"
	if now, err := Open(g.folder.Dir); err == nil && now.Header.ID != g.folder.Header.ID {
		left = "it now holds another scan; resume this one where it was moved to, or scan anew"
	} else if _, err := os.Stat(g.folder.Path(JournalFile)); err == nil && g.missing() != "" {
		left = fmt.Sprintf("its %s is gone; put that back and resume, or scan anew", g.missing())
	} else if status, err := g.folder.Status(); err == nil {
		left = fmt.Sprintf("it now holds %d of them, so continue with: thzlab resume %s", status.Points, g.folder.Dir)
	}
	return fmt.Errorf("%s %w, after %d of %d points; %s", g.folder.Dir, errFolderLost, measured.Points, measured.Total, left)
}
