//! The tour that tests/scenarios/bindings.py describes, and a counter.

use std::cell::Cell;
use std::{panic, thread};

use ergon::{Assist, AsyncSpan, Paused, Span, Token, Unit};

#[link(name = "touch")]
extern "C" {
    fn touch_pages(pages: i32);
}

thread_local!(static TOUCHED: Cell<u64> = Cell::default());

fn touch(pages: u16) {
    TOUCHED.with(|touched| touched.set(touched.get() + u64::from(pages)));
    unsafe { touch_pages(pages.into()) }
}

fn fail(pages: u16) {
    let failure = panic::catch_unwind(|| {
        let _failing = ergon::span!("failing");
        let _inner = Span::begin(Unit::new("inner"));
        touch(pages);
        panic::resume_unwind(Box::new(()));
    });
    assert!(failure.is_err());
}

fn serve(request: AsyncSpan, outer: Token) {
    {
        let _assist = Assist::begin(request.token());
        touch(400);
    }
    drop(request);
    let _assist = Assist::begin(Token::from_raw(outer.into_raw()));
    touch(500);
}

fn check_names() {
    assert_eq!(Unit::new("outer"), ergon::unit!("outer"));
    assert_eq!(Unit::new("outer"), Unit::new(&"outermost"[..5]));
    assert_eq!(Unit::new("outer"), Unit::new("outer\0most"));
    assert_eq!(Unit::of::<u8>(), Unit::new("u8"));
    for length in 509..515 {
        let name = "n".repeat(length);
        assert_eq!(Unit::new(&name), Unit::new(&format!("{name}\0")));
        assert_ne!(Unit::new(&name), Unit::new(&name[1..]));
    }
}

fn main() {
    ergon::add_counter("touched", Some("pages"), || TOUCHED.with(Cell::get)).unwrap();
    {
        let _paused = Paused::begin();
        fail(800);
    }
    {
        let _outer = ergon::span!("outer");
        for _ in 0..3 {
            fail(200);
        }
        touch(100);
        drop(AsyncSpan::begin(ergon::unit!("request")));
        let (request, outer) = (AsyncSpan::begin(ergon::unit!("request")), ergon::current());
        thread::spawn(move || serve(request, outer)).join().unwrap();
    }
    ergon::set_phase(ergon::unit!("stw"));
    {
        let _collect = ergon::span!("collect");
        touch(300);
    }
    ergon::set_phase(ergon::unit!("other"));
    if ergon::active() {
        check_names();
        ergon::warn("toured");
    }
}
