package telemetry

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	queueLength = 2048
	// Waking a thread costs more than handling an item, so the worker lets items
	// gather for restTime, or until there are hurryLength of them.
	restTime    = 100 * time.Millisecond
	hurryLength = queueLength / 8
)

// queue hands items to one worker without ever making the sender wait.
type queue[T any] struct {
	items             chan T
	hurry, stop, done chan struct{}
}

// startQueue runs handle for each item, telling it whether more are waiting.
func startQueue[T any](logger *slog.Logger, handle func(item T, more bool)) *queue[T] {
	q := &queue[T]{items: make(chan T, queueLength), hurry: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{})}
	panics := &complaint{logger: logger, message: "telemetry dropped a record after an internal fault"}
	safely := func(item T) {
		defer func() {
			if recover() != nil {
				panics.make() // without the panic's value, which may quote the statement
			}
		}()
		handle(item, len(q.items) > 0)
	}
	go func() {
		defer close(q.done)
		for {
			select {
			case item := <-q.items:
				if safely(item); len(q.items) == 0 {
					q.rest()
				}
			case <-q.stop:
				for range len(q.items) {
					safely(<-q.items)
				}
				return
			}
		}
	}()
	return q
}

func (q *queue[T]) rest() {
	select {
	case <-time.After(restTime):
	case <-q.hurry:
	case <-q.stop:
	}
}

// full lets a sender skip the making of an item that offer would refuse.
func (q *queue[T]) full() bool { return len(q.items) == cap(q.items) }

func (q *queue[T]) offer(item T) bool {
	select {
	case q.items <- item:
	default:
		return false
	}
	if len(q.items) >= hurryLength {
		select {
		case q.hurry <- struct{}{}:
		default:
		}
	}
	return true
}

// drain ends the worker once it has handled what is waiting.
func (q *queue[T]) drain(ctx context.Context) error {
	close(q.stop)
	select {
	case <-q.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// complaint logs a lasting fault at most once a minute.
type complaint struct {
	logger  *slog.Logger
	message string
	next    atomic.Int64
}

func (c *complaint) make(attributes ...slog.Attr) {
	now, next := time.Now(), c.next.Load()
	if now.UnixNano() >= next && c.next.CompareAndSwap(next, now.Add(time.Minute).UnixNano()) {
		c.logger.LogAttrs(context.Background(), slog.LevelWarn, c.message, attributes...)
	}
}

func (c *complaint) about(err error) { c.make(slog.String("error", err.Error())) }
