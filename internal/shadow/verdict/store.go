package verdict

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"
)

// The store is a bbolt file. Bucket meta holds the format's number, and bucket
// shapes a JSON record under each digest.
const (
	FileName = "verdicts.db"
	format   = 1

	lockWait = time.Second
)

var metaBucket, formatKey, shapesBucket = []byte("meta"), []byte("format"), []byte("shapes")

type store struct{ db *bbolt.DB }

func openStore(dir string) (*store, map[string]record, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	path := filepath.Join(dir, FileName)
	s, records := &store{}, map[string]record{}
	err := guard(func() (err error) {
		// The file is opened for writing only once it has been read whole.
		if info, statErr := os.Stat(path); statErr == nil && info.Size() > 0 {
			if err = readFile(path, records); err != nil {
				return err
			}
		}
		s.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait})
		return err
	})
	if errors.Is(err, bberrors.ErrTimeout) {
		err = errors.New("another process is using it")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, records, nil
}

// guard turns bbolt's answer to a damaged file, a panic or a memory fault, into an error.
func guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the file is damaged: %v", fault)
		}
	}()
	return work()
}

func readFile(path string, records map[string]record) error {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: lockWait})
	if errors.Is(err, bberrors.ErrTimeout) || errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil {
		return fmt.Errorf("the file is damaged: %w", err)
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			return nil // Nothing was ever saved.
		}
		if err := checkFormat(tx); err != nil {
			return err
		}
		return tx.Bucket(shapesBucket).ForEach(func(digest, value []byte) error {
			var stored record
			if err := json.Unmarshal(value, &stored); err != nil || slices.Contains(stored.Trials, nil) {
				return fmt.Errorf("the file is damaged: the record of %q cannot be read", digest)
			}
			records[string(digest)] = stored
			return nil
		})
	})
}

func checkFormat(tx *bbolt.Tx) error {
	var found int
	if meta := tx.Bucket(metaBucket); meta != nil {
		found, _ = strconv.Atoi(string(meta.Get(formatKey)))
	}
	switch {
	case found > format:
		return fmt.Errorf("the file has format %d, from a newer release; this one reads format %d", found, format)
	case found != format || tx.Bucket(shapesBucket) == nil:
		return errors.New("the file is damaged, or is not a store of verdicts")
	}
	return nil
}

// write saves the records in one transaction, and deletes those that are nil.
func (s *store) write(records map[string][]byte) error {
	return guard(func() error {
		return s.db.Update(func(tx *bbolt.Tx) error {
			meta, err := tx.CreateBucketIfNotExists(metaBucket)
			if err != nil {
				return err
			}
			shapes, err := tx.CreateBucketIfNotExists(shapesBucket)
			if err != nil {
				return err
			}
			err = meta.Put(formatKey, []byte(strconv.Itoa(format)))
			for digest, value := range records {
				if value == nil {
					err = errors.Join(err, shapes.Delete([]byte(digest)))
				} else {
					err = errors.Join(err, shapes.Put([]byte(digest), value))
				}
			}
			return err
		})
	})
}
