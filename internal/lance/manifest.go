package lance

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

const (
	versionsDir      = "_versions"
	manifestSuffix   = ".manifest"
	manifestTail     = 16 // the position of the message's length, and the ending
	stableRowIDsFlag = 2
)

// manifestName counts down, so that a sorted listing starts with the newest version.
func manifestName(version int64) string {
	return fmt.Sprintf("%020d%s", ^uint64(version), manifestSuffix)
}

// latestManifest returns the path of the newest manifest of the dataset in dir, or "" if it has none.
func latestManifest(ctx context.Context, r store.Reader, dir string) (path string, err error) {
	var latest uint64
	for info, err := range r.List(ctx, dir+"/"+versionsDir) {
		if err != nil {
			return "", err
		}
		digits, isManifest := strings.CutSuffix(info.Name, manifestSuffix)
		version, err := strconv.ParseUint(digits, 10, 64)
		if !isManifest || err != nil {
			continue
		}
		if len(digits) == 20 { // older datasets name a manifest by its bare version
			version = ^version
		}
		if version >= latest {
			latest, path = version, dir+"/"+versionsDir+"/"+info.Name
		}
	}
	return path, nil
}

// tableMetadata returns the table_metadata of a manifest file.
func tableMetadata(file []byte) (map[string]string, error) {
	end := len(file) - manifestTail
	if end < 4 || !bytes.HasSuffix(file, []byte(magic)) {
		return nil, errors.New("it does not end as a Lance manifest does")
	}
	start := binary.LittleEndian.Uint64(file[end:])
	if start > uint64(end-4) || uint64(binary.LittleEndian.Uint32(file[start:])) != uint64(end-4)-start {
		return nil, errors.New("its length is not as recorded")
	}
	entries, err := message(file[start+4 : end]).all(19)
	metadata := map[string]string{}
	for _, entry := range entries {
		key, err := entry.last(1)
		if err != nil {
			return nil, err
		}
		if metadata[key], err = entry.last(2); err != nil {
			return nil, err
		}
	}
	return metadata, err
}

// manifest is the Manifest message so far. Row versions make it grow with the table, so past a limit
// it moves to a temporary file.
type manifest struct {
	limit     int64
	tempDir   string
	recent    message
	spill     *os.File
	linked    bool
	spilled   int64
	fragments int64
}

func (m *manifest) addFragment(fragment message) (err error) {
	m.recent = m.recent.bytes(2, fragment.int(1, m.fragments))
	if m.fragments++; int64(len(m.recent)) <= m.limit {
		return nil
	}
	if m.spill == nil {
		if m.spill, err = os.CreateTemp(m.tempDir, "tarn-lance-*"); err != nil {
			return err
		}
		// Without a name the file cannot outlive a killed process. Windows refuses this.
		m.linked = os.Remove(m.spill.Name()) != nil
	}
	_, err = m.spill.Write(m.recent)
	m.spilled, m.recent = m.spilled+int64(len(m.recent)), nil
	return err
}

// writeTo completes the message, and writes the whole file.
func (m *manifest) writeTo(w io.Writer, s schema, d Dataset) error {
	now := time.Now()
	rest := append(m.recent, s.encode()...).int(3, d.Version).
		bytes(7, message{}.int(1, now.Unix()).int(2, int64(now.Nanosecond()))).
		bytes(13, message{}.text(1, "tarn")).
		bytes(15, message{}.text(1, "lance").text(2, "2.0"))
	if m.fragments > 0 {
		rest = rest.int(11, m.fragments-1)
	}
	if d.Lineage {
		rest = rest.int(9, stableRowIDsFlag).int(10, stableRowIDsFlag).int(14, d.NextRowID)
	}
	size := m.spilled + int64(len(rest))
	if size > math.MaxUint32 {
		return errs.New(errs.Unsupported, "the row ids and versions take %d bytes, more than a Lance manifest holds", size)
	}
	if _, err := w.Write(binary.LittleEndian.AppendUint32(nil, uint32(size))); err != nil {
		return err
	}
	if m.spill != nil {
		if _, err := io.Copy(w, io.NewSectionReader(m.spill, 0, m.spilled)); err != nil {
			return err
		}
	}
	_, err := w.Write(appendEnding(appendUint64s(rest, 0), 2))
	return err
}

func (m *manifest) close() {
	if m.spill != nil {
		_ = m.spill.Close()
	}
	if m.linked {
		_ = os.Remove(m.spill.Name())
	}
}
