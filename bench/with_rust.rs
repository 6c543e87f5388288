//! The nesting and the requests of harness.h, with the crate's guards.

use std::io::stdin;
use std::time::Instant;

use ergon::span;

const SPANS_PER_TURN: u32 = 4;

#[inline(never)]
fn time_nested(spans: u32) -> f64 {
    let start = Instant::now();
    for _ in 0..spans / SPANS_PER_TURN {
        let _step = span!("step");
        drop(span!("load"));
        let _conv = span!("conv");
        let _im2col = span!("im2col");
    }
    start.elapsed().as_secs_f64() * 1e9 / f64::from(spans)
}

fn main() {
    for line in stdin().lines() {
        let spans = line.unwrap().split(' ').next().unwrap().parse().unwrap();
        println!("{}", time_nested(spans));
    }
}
