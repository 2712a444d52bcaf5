// Package cache keeps what was decoded from immutable files, within a limit in bytes.
package cache

import (
	"container/list"
	"sync"
)

// Cache drops the least recently used values first. It is safe for goroutines. A key must never
// come to mean other content, so it suits files with unique names, not snapshots or schemas.
type Cache struct {
	mu    sync.Mutex
	limit int64
	size  int64
	order list.List // of item, the most recent first
	items map[string]*list.Element
}

type item struct {
	key   string
	value any
	size  int64
}

// New returns a cache whose values' sizes add up to at most limit.
func New(limit int64) *Cache { return &Cache{limit: limit, items: map[string]*list.Element{}} }

// Limit returns the bytes that the cache may hold.
func (c *Cache) Limit() int64 { return c.limit }

// Get returns the value kept under key. Callers share it and must not change it.
func (c *Cache) Get(key string) (any, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.items[key]
	if !ok {
		return nil, false
	}
	c.order.MoveToFront(e)
	return e.Value.(item).value, true
}

// Add keeps a value that takes size bytes, unless that is more than the whole cache.
func (c *Cache) Add(key string, value any, size int64) {
	size += int64(len(key))
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.items[key]; ok {
		c.remove(e)
	}
	if size > c.limit {
		return
	}
	c.items[key] = c.order.PushFront(item{key, value, size})
	for c.size += size; c.size > c.limit; {
		c.remove(c.order.Back())
	}
}

func (c *Cache) remove(e *list.Element) {
	old := c.order.Remove(e).(item)
	delete(c.items, old.key)
	c.size -= old.size
}
