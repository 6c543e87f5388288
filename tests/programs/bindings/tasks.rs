//! The interleaved tasks that tests/scenarios/bindings.py describes.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use ergon::{unit, FutureExt};

#[link(name = "touch")]
extern "C" {
    fn touch_pages(pages: i32);
}

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

struct Turn(bool);

impl Future for Turn {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(&mut self.0, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

struct Nobody;

impl Wake for Nobody {
    fn wake(self: Arc<Self>) {}
}

struct CleanUp;

impl Drop for CleanUp {
    fn drop(&mut self) {
        unsafe { touch_pages(100) }
    }
}

async fn work(pages: i32) {
    unsafe { touch_pages(pages) }
    Turn(false).await;
    unsafe { touch_pages(pages) }
}

async fn large() {
    work(300).await;
    work(200).in_span(unit!("child")).await;
    let _step = ergon::span!("step");
    unsafe { touch_pages(100) }
}

async fn cancelled() {
    let _clean_up = CleanUp;
    std::future::pending::<()>().await;
}

fn take_turns(tasks: &mut Vec<Task>) {
    let waker = Waker::from(Arc::new(Nobody));
    tasks.retain_mut(|task| task.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    unsafe { touch_pages(1000) }
}

fn main() {
    let mut tasks: Vec<Task> = vec![
        Box::pin(work(100).in_span(unit!("small"))),
        Box::pin(large().in_span(unit!("large"))),
        Box::pin(work(100).in_span(unit!("small"))),
        Box::pin(cancelled().in_span(unit!("cancelled"))),
    ];
    take_turns(&mut tasks);
    thread::scope(|scope| scope.spawn(|| take_turns(&mut tasks)).join().unwrap());
    take_turns(&mut tasks);
    assert_eq!(tasks.len(), 1);
}
