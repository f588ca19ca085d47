// Package filestore keeps the registry in one file, which one proxy uses at a time.
//
// The file is a bbolt database. Bucket meta holds the format's number and the
// switches, and bucket shapes a JSON record under each digest.
package filestore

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

	"github.com/planwright/planwright/internal/registry"
)

// FileName is the store's name in the state folder.
const FileName = "verdicts.db"

const (
	format   = 2
	lockWait = 100 * time.Millisecond
)

var (
	metaBucket, shapesBucket = []byte("meta"), []byte("shapes")
	formatKey, switchesKey   = []byte("format"), []byte("switches")
)

// Store is a registry.Store in a folder.
type Store struct {
	path string
	db   *bbolt.DB
}

// New returns the store in dir. Nothing is opened or created before the first Read.
func New(dir string) *Store { return &Store{path: filepath.Join(dir, FileName)} }

// opened is the file's one cursor: nobody else writes to it, so there is never any news.
var opened = registry.Cursor{Store: FileName}

// Read implements registry.Store. The first creates the file if there is none,
// and migrates one of format 1. After an error the file is as it was.
func (s *Store) Read(after registry.Cursor) (contents registry.Contents, err error) {
	if after == opened {
		return registry.Contents{Cursor: opened}, nil
	}
	err = guard(func() error {
		if err := s.createIfMissing(); err != nil {
			return err
		}
		// The file is opened for writing only once it has been read whole.
		if err := s.check(); err != nil {
			return err
		}
		if s.db, err = bbolt.Open(s.path, 0o600, &bbolt.Options{Timeout: lockWait}); err != nil {
			return err
		}
		// One transaction, so that a crash leaves one format or the other.
		return s.db.Update(func(tx *bbolt.Tx) (err error) {
			var found int
			if contents, found, err = read(tx); err != nil || found == format {
				return err
			}
			if err := tx.DeleteBucket(shapesBucket); err != nil && !errors.Is(err, bberrors.ErrBucketNotFound) {
				return err
			}
			return write(tx, contents)
		})
	})
	if errors.Is(err, bberrors.ErrTimeout) {
		err = errors.New("another process is using it")
	}
	if err != nil {
		_ = s.Close()
		return contents, fmt.Errorf("%s: %w", s.path, err)
	}
	contents.Cursor, contents.Whole = opened, true
	return contents, nil
}

// createIfMissing gives the file its name only once it is whole, so an empty one is a damaged one.
func (s *Store) createIfMissing() error {
	if _, err := os.Lstat(s.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	draft := s.path + ".new"
	db, err := bbolt.Open(draft, 0o600, &bbolt.Options{Timeout: lockWait})
	if err != nil {
		if !errors.Is(err, bberrors.ErrTimeout) {
			_ = os.Remove(draft)
		}
		return err
	}
	defer db.Close()
	// Whoever held the draft's lock before may have finished the file.
	if _, err := os.Lstat(s.path); err == nil {
		return nil
	}
	return os.Rename(draft, s.path)
}

func (s *Store) check() error {
	if info, err := os.Stat(s.path); err != nil {
		return err
	} else if info.Size() == 0 {
		return errors.New("the file is damaged: it is empty")
	}
	db, err := bbolt.Open(s.path, 0o600, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: lockWait})
	if errors.Is(err, bberrors.ErrTimeout) || errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil {
		return fmt.Errorf("the file is damaged: %w", err)
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		_, _, err := read(tx)
		return err
	})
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

// read returns the contents in today's form, and the format that they were found in.
func read(tx *bbolt.Tx) (contents registry.Contents, found int, err error) {
	contents.Orders, contents.Records = new(registry.Orders), map[string]*registry.Record{}
	if first, _ := tx.Cursor().First(); first == nil {
		return contents, 0, nil // Nothing was ever saved.
	}
	meta, shapes := tx.Bucket(metaBucket), tx.Bucket(shapesBucket)
	if meta != nil {
		found, _ = strconv.Atoi(string(meta.Get(formatKey)))
	}
	add := addRecord
	switch {
	case found > format:
		return contents, found, fmt.Errorf("the file has format %d, from a newer release; this one reads up to format %d", found, format)
	case found < 1 || shapes == nil:
		return contents, found, errors.New("the file is damaged, or is not a store of verdicts")
	case found == 1:
		add = addFormat1Record
	case json.Unmarshal(meta.Get(switchesKey), contents.Orders) != nil || !contents.Orders.Valid():
		return contents, found, errors.New("the file is damaged: the mode and the rules' switches cannot be read")
	}
	return contents, found, shapes.ForEach(func(digest, value []byte) error {
		if !add(contents.Records, string(digest), value) {
			return fmt.Errorf("the file is damaged: the record of %q cannot be read", digest)
		}
		return nil
	})
}

func addRecord(records map[string]*registry.Record, digest string, value []byte) bool {
	record := new(registry.Record)
	records[digest] = record
	return json.Unmarshal(value, record) == nil && record.Valid()
}

func write(tx *bbolt.Tx, contents registry.Contents) error {
	meta, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return err
	}
	shapes, err := tx.CreateBucketIfNotExists(shapesBucket)
	if err != nil {
		return err
	}
	failures := []error{meta.Put(formatKey, []byte(strconv.Itoa(format)))}
	if contents.Orders != nil {
		orders, err := json.Marshal(contents.Orders)
		failures = append(failures, err, meta.Put(switchesKey, orders))
	}
	for digest, record := range contents.Records {
		if record == nil {
			failures = append(failures, shapes.Delete([]byte(digest)))
			continue
		}
		value, err := json.Marshal(record)
		failures = append(failures, err, shapes.Put([]byte(digest), value))
	}
	return errors.Join(slices.Compact(failures)...)
}

// Update implements registry.Store.
func (s *Store) Update(after registry.Cursor, edit func(registry.Contents) registry.Contents) (registry.Cursor, error) {
	news, err := s.Read(after)
	if err != nil {
		return after, err
	}
	change := edit(news)
	if err := guard(func() error { return s.db.Update(func(tx *bbolt.Tx) error { return write(tx, change) }) }); err != nil {
		return after, fmt.Errorf("%s: %w", s.path, err)
	}
	return opened, nil
}

// Close implements registry.Store.
func (s *Store) Close() error {
	if s.db == nil {
		return nil
	}
	db := s.db
	s.db = nil
	return db.Close()
}
