//! Sharing as Rust programs have it. The argument names a scene, which two threads play.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

type CpuSet = [u64; 16];

extern "C" {
    fn sched_getaffinity(pid: i32, bytes: usize, set: *mut CpuSet) -> i32;
    fn sched_setaffinity(pid: i32, bytes: usize, set: *const CpuSet) -> i32;
}

/// Ties the thread to the nth CPU that it may use.
fn pin(nth: usize) {
    let (mut allowed, mut chosen): (CpuSet, CpuSet) = Default::default();
    let bytes = std::mem::size_of::<CpuSet>();

    unsafe { sched_getaffinity(0, bytes, &mut allowed) };
    let mut cpus = (0..8 * bytes).filter(|cpu| allowed[cpu / 64] >> (cpu % 64) & 1 == 1);
    let cpu = cpus.nth(nth).unwrap();
    chosen[cpu / 64] = 1 << (cpu % 64);
    unsafe { sched_setaffinity(0, bytes, &chosen) };
}

fn play(step: impl Fn(usize) + Sync) {
    std::thread::scope(|scope| {
        for nth in 0..2 {
            let step = &step;
            scope.spawn(move || {
                pin(nth);
                let end = Instant::now() + Duration::from_millis(400);
                while Instant::now() < end {
                    (0..20000).for_each(|_| step(nth));
                }
            });
        }
    });
}

#[derive(Default)]
struct Stats {
    served: AtomicU64,
    failed: AtomicU64,
}

#[inline(never)]
fn serve(stats: &Arc<Stats>) {
    stats.served.fetch_add(1, Relaxed);
}

#[inline(never)]
fn fail(stats: &Arc<Stats>) {
    stats.failed.fetch_add(1, Relaxed);
}

#[derive(Default)]
#[repr(align(64))]
struct Book {
    bids: Mutex<u64>,
    asks: Mutex<u64>,
}

impl Book {
    #[inline(never)]
    fn bid(&self) {
        *self.bids.lock().unwrap() += 1;
    }

    #[inline(never)]
    fn ask(&self) {
        *self.asks.lock().unwrap() += 1;
    }
}

#[derive(Default)]
struct Ledger {
    total: u64,
}

#[inline(never)]
fn add(ledger: &Arc<Mutex<Ledger>>) {
    ledger.lock().unwrap().total += 1;
}

#[derive(Default)]
#[repr(align(64))]
struct Routes {
    table: RwLock<()>,
}

#[inline(never)]
fn look_up(routes: &Routes) {
    drop(routes.table.read());
}

struct Pool {
    hits: Vec<AtomicU64>,
}

#[inline(never)]
fn hit(pool: &Pool, slot: usize) {
    pool.hits[slot].fetch_add(1, Relaxed);
}

fn main() {
    let (stats, ledger) = (Arc::default(), Arc::default());
    let (book, routes) = (Box::<Book>::default(), Box::<Routes>::default());
    let hits = (0..8).map(|_| AtomicU64::new(0)).collect();
    let pool = Pool { hits };

    match std::env::args().nth(1).unwrap().as_str() {
        "arc" => play(|nth| [serve, fail][nth](&stats)),
        "mutexes" => play(|nth| if nth == 0 { book.bid() } else { book.ask() }),
        "arc-mutex" => play(|_| add(&ledger)),
        "rwlock" => play(|_| look_up(&routes)),
        "vec" => play(|nth| hit(&pool, nth)),
        other => panic!("no scene {other}"),
    }
}
