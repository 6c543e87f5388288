//! Spans of async code.

use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::{Assist, AsyncSpan, Unit};

/// Measures a future.
///
/// ```
/// use ergon::FutureExt;
///
/// async fn fetch() {}
///
/// async fn handle() {
///     fetch().in_span(ergon::unit!("fetch")).await;
/// }
/// ```
pub trait FutureExt: Future + Sized {
    /// Puts it in a span, from its first poll until it is ready or dropped.
    ///
    /// The span's time includes the waits. Its counts are those of this future's polls, on any thread, and
    /// spans that begin in them are its children.
    fn in_span(self, unit: Unit) -> InSpan<Self> {
        InSpan {
            future: Some(self),
            unit,
            span: None,
        }
    }
}

impl<F: Future> FutureExt for F {}

/// The future from [`FutureExt::in_span`]. It is `Send` if `F` is.
#[must_use = "futures do nothing unless they are polled"]
#[derive(Debug)]
pub struct InSpan<F> {
    /// Pinned with this. It is an option so that `drop` can drop it inside the span.
    future: Option<F>,
    unit: Unit,
    span: Option<AsyncSpan>,
}

impl<F: Future> Future for InSpan<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved, and is dropped in place.
        let this = unsafe { self.get_unchecked_mut() };
        let future = unsafe { Pin::new_unchecked(&mut this.future) };
        let span = this.span.get_or_insert_with(|| AsyncSpan::begin(this.unit));
        let assist = Assist::begin(span.token());
        let state = future
            .as_pin_mut()
            .map_or(Poll::Pending, |future| future.poll(context));
        drop(assist);
        if state.is_ready() {
            this.span = None;
        }
        state
    }
}

impl<F> Drop for InSpan<F> {
    /// A future that is cancelled cleans up here.
    fn drop(&mut self) {
        let _assist = self.span.as_ref().map(|span| Assist::begin(span.token()));
        self.future = None;
    }
}
