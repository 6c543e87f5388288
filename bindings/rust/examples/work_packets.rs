//! A collector's work packets, measured by type in one provided method of their trait.
//!
//!     cargo build --release --example work_packets
//!     ergon run -- target/release/examples/work_packets
//!     ergon report --format mmtk

use std::sync::Mutex;
use std::thread;

use ergon::{Assist, Span, Unit};

const COLLECTIONS: usize = 3;
const BLOCKS: usize = 8;
const BLOCK_BYTES: usize = 1 << 20;
const WORKERS: usize = 2;

type Queue = Mutex<Vec<Box<dyn GCWork>>>;

/// Shaped like MMTk's trait of this name. No packet knows about ergon.
trait GCWork: Send + 'static {
    fn do_work(&mut self, queue: &Queue);

    /// Each type has its own copy of a provided method, so `Self` is the packet's type even through `dyn`.
    fn do_work_with_stat(&mut self, queue: &Queue) {
        let _span = Span::begin(Unit::of::<Self>());
        self.do_work(queue);
    }
}

struct Mark;

impl GCWork for Mark {
    fn do_work(&mut self, queue: &Queue) {
        let marks = (0..BLOCK_BYTES).map(|byte| byte % 3 == 0).collect();
        queue.lock().unwrap().push(Box::new(Sweep { marks }));
    }
}

struct Sweep {
    marks: Vec<bool>,
}

impl GCWork for Sweep {
    fn do_work(&mut self, _: &Queue) {
        self.marks.retain(|&marked| marked);
        assert_eq!(self.marks.len(), BLOCK_BYTES / 3 + 1);
    }
}

fn take(queue: &Queue) -> Option<Box<dyn GCWork>> {
    queue.lock().unwrap().pop()
}

fn collect() {
    let _span = ergon::span!("collect");
    let collection = ergon::current();
    let queue = Queue::new((0..BLOCKS).map(|_| Box::new(Mark) as _).collect());
    thread::scope(|workers| {
        for _ in 0..WORKERS {
            workers.spawn(|| {
                let _assist = Assist::begin(collection);
                while let Some(mut packet) = take(&queue) {
                    packet.do_work_with_stat(&queue);
                }
            });
        }
    });
}

fn main() {
    for _ in 0..COLLECTIONS {
        ergon::set_phase(ergon::unit!("stw"));
        collect();
        ergon::set_phase(ergon::unit!("other"));
    }
    println!("{COLLECTIONS} collections of {BLOCKS} blocks");
}
