// Sharing as Go programs have it. The argument names a scene, which two goroutines play.
package main

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const batch = 20000

type Stats struct {
	served atomic.Int64
	failed atomic.Int64
}

//go:noinline
func (s *Stats) serve() {
	for i := 0; i < batch; i++ {
		s.served.Add(1)
	}
}

//go:noinline
func (s *Stats) fail() {
	for i := 0; i < batch; i++ {
		s.failed.Add(1)
	}
}

type Account struct {
	mu      sync.Mutex
	balance int
}

//go:noinline
func (a *Account) deposit() {
	for i := 0; i < batch; i++ {
		a.mu.Lock()
		a.balance++
		a.mu.Unlock()
	}
}

type Tally struct{ counts []int64 }

//go:noinline
func (t *Tally) add(slot int) {
	for i := 0; i < batch; i++ {
		atomic.AddInt64(&t.counts[slot], 1)
	}
}

type Shard struct {
	hits int64
	_    [56]byte
}

type Table struct{ shards [4]Shard }

// The check that t is not nil reads the first shard.
//
//go:noinline
func (t *Table) hit(shard int) {
	atomic.AddInt64(&t.shards[shard&3].hits, 1)
}

var global Stats
var literal = &Stats{}

// pin ties the goroutine to the nth CPU that it may use.
func pin(nth int) {
	var allowed, chosen [16]uint64

	runtime.LockOSThread()
	syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(allowed), uintptr(unsafe.Pointer(&allowed)))
	for cpu := 0; cpu < 64*len(allowed); cpu++ {
		if allowed[cpu/64]>>(cpu%64)&1 == 1 {
			if nth == 0 {
				chosen[cpu/64] = 1 << (cpu % 64)
			}
			nth--
		}
	}
	syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(chosen), uintptr(unsafe.Pointer(&chosen)))
}

func play(steps ...func()) {
	var ready, done sync.WaitGroup

	ready.Add(len(steps))
	done.Add(len(steps))
	for nth, step := range steps {
		go func(nth int, step func()) {
			ready.Done()
			ready.Wait()
			pin(nth)
			for end := time.Now().Add(400 * time.Millisecond); time.Now().Before(end); {
				step()
			}
			done.Done()
		}(nth, step)
	}
	done.Wait()
}

func main() {
	stats, account, tally, table := &Stats{}, &Account{}, &Tally{make([]int64, 8)}, &Table{}

	switch os.Args[1] {
	case "heap":
		play(stats.serve, stats.fail)
	case "global":
		play(global.serve, global.fail)
	case "literal":
		play(literal.serve, literal.fail)
	case "mutex":
		play(account.deposit, account.deposit)
	case "slice":
		play(func() { tally.add(0) }, func() { tally.add(1) })
	case "table":
		play(func() { table.hit(0) }, func() { table.hit(1) })
	}
}
