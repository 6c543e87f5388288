//! The calls of ergon.h or, with the feature `disable`, what they give while nothing is recorded.

use std::os::raw::{c_char, c_int, c_void};

macro_rules! calls {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {
        #[cfg(not(feature = "disable"))]
        extern "C" {
            $(pub fn $name($($argument: $kind),*) $(-> $result)?;)*
        }
        $(
            #[cfg(feature = "disable")]
            #[inline(always)]
            pub unsafe fn $name($(_: $kind),*) $(-> $result)? {
                Default::default()
            }
        )*
    };
}

pub type Read = unsafe extern "C" fn(*mut c_void) -> u64;

calls! {
    fn ergon_name(name: *const c_char) -> u32;
    fn ergon_begin(unit: u32);
    fn ergon_end(unit: u32);
    fn ergon_async_begin(unit: u32) -> u64;
    fn ergon_async_end(span: u64);
    fn ergon_current() -> u64;
    fn ergon_assist_begin(span: u64);
    fn ergon_assist_end();
    fn ergon_phase(phase: u32);
    fn ergon_counter(name: *const c_char, unit: *const c_char, read: Read, context: *mut c_void) -> c_int;
    fn ergon_pause();
    fn ergon_resume();
    fn ergon_active() -> c_int;
    fn ergon_warn(message: *const c_char);
}

pub const ENABLED: bool = cfg!(not(feature = "disable"));

/// What the C macros look at, to save a call while nothing is recorded.
#[cfg(not(feature = "disable"))]
#[inline(always)]
pub fn may_record() -> bool {
    use std::sync::atomic::{AtomicI32, Ordering};
    extern "C" {
        static ergon_may_record: AtomicI32;
    }
    // SAFETY: it is an int that libergon writes atomically.
    unsafe { ergon_may_record.load(Ordering::Relaxed) != 0 }
}

#[cfg(feature = "disable")]
#[inline(always)]
pub fn may_record() -> bool {
    false
}

/// Lends `text` as a C string. A collector may not be free to allocate, so usual names go on the stack.
#[inline]
pub fn with_c_string<T>(text: &str, call: impl FnOnce(*const c_char) -> T) -> T {
    let mut room = [0; 512];
    if text.len() < room.len() {
        room[..text.len()].copy_from_slice(text.as_bytes());
        return call(room.as_ptr().cast());
    }
    call([text, "\0"].concat().as_ptr().cast())
}
