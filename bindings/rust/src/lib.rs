//! Time and counters per unit of work.
//!
//! ```
//! fn parse() {
//!     let _span = ergon::span!("parse");
//! }
//! # parse();
//! ```
//!
//! Unless the program runs under `ergon run` or with `ERGON=1`, nothing is recorded. Misuse becomes a warning
//! in the report, never a panic. Text ends at its first NUL.

#![warn(missing_docs)]

// Every call in `sys` is safe from any thread with any id or token, and copies its strings before it returns.
mod sys;

mod future;

pub use future::{FutureExt, InSpan};

use std::marker::PhantomData;
use std::os::raw::c_void;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{any, io, mem, panic};

/// Makes a guard neither `Send` nor `Sync`.
type ThisThread = PhantomData<*const ()>;

/// A named kind of work, or a phase. The same name gives the same unit, in C too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unit(u32);

impl Unit {
    /// Looks `name` up in a hash table. [`unit!`] does that only once.
    #[inline]
    pub fn new(name: &str) -> Unit {
        Unit(sys::with_c_string(name, |name| unsafe { sys::ergon_name(name) }))
    }

    /// The unit named after the type `T`, with its path and its parameters.
    #[inline]
    pub fn of<T: ?Sized>() -> Unit {
        Unit::new(any::type_name::<T>())
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __once(known: &AtomicU32, name: &str) -> Unit {
        #[cold]
        fn look_up(known: &AtomicU32, name: &str) -> Unit {
            let unit = Unit::new(name);
            known.store(unit.0, Ordering::Release);
            unit
        }
        if !sys::ENABLED {
            return Unit(0);
        }
        match known.load(Ordering::Acquire) {
            0 => look_up(known, name),
            id => Unit(id),
        }
    }
}

/// The [`Unit`] with a constant name, which is looked up once.
#[macro_export]
macro_rules! unit {
    ($name:expr) => {{
        // A constant, since a name that changed would be missed.
        const __ERGON_NAME: &str = $name;
        static __ERGON_KNOWN: ::std::sync::atomic::AtomicU32 = ::std::sync::atomic::AtomicU32::new(0);
        $crate::Unit::__once(&__ERGON_KNOWN, __ERGON_NAME)
    }};
}

/// Begins a [`Span`] of the unit with a constant name.
#[macro_export]
macro_rules! span {
    ($name:expr) => {
        $crate::Span::begin($crate::unit!($name))
    };
}

/// A span on this thread. It ends when it is dropped, by a panic too.
///
/// It is not `Send`. Do not hold it across an `.await`, where the thread goes on to other tasks: use
/// [`FutureExt::in_span`].
#[must_use = "the span ends when this is dropped; bind it, as in `let _span = ...`"]
#[derive(Debug)]
pub struct Span(Unit, ThisThread);

impl Span {
    /// Begins a span of `unit`. Spans nest.
    #[inline(always)]
    pub fn begin(unit: Unit) -> Span {
        if sys::may_record() {
            unsafe { sys::ergon_begin(unit.0) }
        }
        Span(unit, PhantomData)
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if sys::may_record() {
            unsafe { sys::ergon_end(self.0 .0) }
        }
    }
}

/// One open span, for an [`Assist`]. It is good until that span ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(u64);

impl Token {
    /// The `ergon_token` of C code.
    pub const fn from_raw(token: u64) -> Token {
        Token(token)
    }

    /// An `ergon_token` for C code. It is 0 if there was no span, or nothing is recorded.
    pub const fn into_raw(self) -> u64 {
        self.0
    }
}

/// This thread's innermost open span, or the one that it is assisting.
#[inline]
pub fn current() -> Token {
    Token(unsafe { sys::ergon_current() })
}

/// A span that may overlap others, and ends on the thread that drops it.
///
/// It measures time, and the counts of whatever assists it.
#[must_use = "the span ends when this is dropped"]
#[derive(Debug)]
pub struct AsyncSpan(Token);

impl AsyncSpan {
    /// Begins a child of this thread's innermost span.
    #[inline]
    pub fn begin(unit: Unit) -> AsyncSpan {
        AsyncSpan(Token(unsafe { sys::ergon_async_begin(unit.0) }))
    }

    /// For an [`Assist`].
    #[inline]
    pub fn token(&self) -> Token {
        self.0
    }
}

impl Drop for AsyncSpan {
    #[inline]
    fn drop(&mut self) {
        let Token(token) = self.0;
        if token != 0 {
            unsafe { sys::ergon_async_end(token) }
        }
    }
}

/// Until it is dropped, this thread's counts go to another span, and new spans are that one's children.
///
/// It is not `Send`.
#[must_use = "the assist ends when this is dropped"]
#[derive(Debug)]
pub struct Assist(ThisThread);

impl Assist {
    /// Begins to assist a span from [`current`] or [`AsyncSpan::token`].
    #[inline]
    pub fn begin(span: Token) -> Assist {
        unsafe { sys::ergon_assist_begin(span.0) }
        Assist(PhantomData)
    }
}

impl Drop for Assist {
    #[inline]
    fn drop(&mut self) {
        unsafe { sys::ergon_assist_end() }
    }
}

/// Calls [`pause`], and [`resume`] when it is dropped. Pauses do not nest.
#[must_use = "the pause ends when this is dropped"]
#[derive(Debug)]
pub struct Paused(());

impl Paused {
    /// Pauses.
    pub fn begin() -> Paused {
        pause();
        Paused(())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        resume();
    }
}

/// Leaves what every thread does out of the results, until [`resume`].
pub fn pause() {
    unsafe { sys::ergon_pause() }
}

/// Ends every pause.
pub fn resume() {
    unsafe { sys::ergon_resume() }
}

/// Puts the whole process in `phase`. It starts in the phase `other`.
pub fn set_phase(phase: Unit) {
    unsafe { sys::ergon_phase(phase.0) }
}

/// Whether this process runs under `ergon run` or `ERGON=1`, paused or not.
pub fn active() -> bool {
    unsafe { sys::ergon_active() != 0 }
}

/// Adds `message` to the warnings of the report.
pub fn warn(message: &str) {
    sys::with_c_string(message, |message| unsafe { sys::ergon_warn(message) })
}

/// Adds a counter of the program's own, in a `unit` such as `bytes`.
///
/// `read` is called at each span boundary, on that span's thread, and returns the thread's count so far. It
/// must not panic, which cannot unwind through libergon and so aborts.
///
/// # Errors
///
/// While recording: if the name is taken, the name or unit is too long, or there are too many counters.
pub fn add_counter(name: &str, unit: Option<&str>, read: fn() -> u64) -> io::Result<()> {
    unsafe extern "C" fn call(context: *mut c_void) -> u64 {
        // SAFETY: the context is `read`.
        let read = mem::transmute::<*mut c_void, fn() -> u64>(context);
        panic::catch_unwind(read).unwrap_or_else(|_| std::process::abort())
    }
    let result = sys::with_c_string(name, |name| {
        sys::with_c_string(unit.unwrap_or(""), |unit| unsafe {
            sys::ergon_counter(name, unit, call, read as *mut c_void)
        })
    });
    match result {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}
