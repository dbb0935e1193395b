package queue

import (
	"context"
	"errors"
	"os"

	"github.com/nats-io/nats.go/jetstream"
)

func (s *Store) bundles(ctx context.Context) (jetstream.ObjectStore, error) {
	return try(ctx, func(ctx context.Context) (jetstream.ObjectStore, error) {
		store, err := s.js.ObjectStore(ctx, bundleStore)
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			return s.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bundleStore, Replicas: s.replicas()})
		}
		return store, err
	})
}

// putBundle stores a task's file as an object of its own, and returns the object's name.
func (q *Queue) putBundle(ctx context.Context, id, path string) (string, error) {
	store, err := q.bundles(ctx)
	if err != nil {
		return "", err
	}
	return try(ctx, func(context.Context) (string, error) {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		// With no deadline, the library bounds each chunk and not the whole.
		name := q.Name + "/" + id + "/" + NewID()
		_, err = store.Put(ctx, jetstream.ObjectMeta{Name: name}, file)
		return name, err
	})
}

// getBundle saves an object as a file.
func (q *Queue) getBundle(ctx context.Context, name, path string) error {
	store, err := q.bundles(ctx)
	if err == nil {
		_, err = try(ctx, func(context.Context) (bool, error) { return true, store.GetFile(ctx, name, path) })
	}
	return err
}

func (q *Queue) dropBundles(ctx context.Context, names ...string) error {
	for _, name := range names {
		if name == "" {
			continue
		}
		store, err := q.bundles(ctx)
		if err == nil {
			err = store.Delete(ctx, name)
		}
		if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
	}
	return nil
}
