//! Work that times itself. Each part prints its name and its CPU time in ns.

extern "C" {
    fn clock_gettime(clock: i32, now: *mut [i64; 2]) -> i32;
}

fn thread_ns() -> i64 {
    const CLOCK_THREAD_CPUTIME_ID: i32 = 3;
    let mut now = [0; 2];
    unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now[0] * 1_000_000_000 + now[1]
}

macro_rules! spin {
    ($steps:expr) => {
        let mut left: u64 = $steps;
        while left > 0 {
            left -= 1;
            unsafe { std::arch::asm!("/* {0} */", inout(reg) left) };
        }
    };
}

mod solver {
    pub struct Grid;

    pub trait Relax {
        fn relax(&self);
    }

    impl Relax for Grid {
        #[inline(never)]
        fn relax(&self) {
            spin!(4_000_000);
        }
    }

    #[inline(always)]
    pub fn smooth() {
        spin!(8_000_000);
    }
}

fn main() {
    use solver::Relax;
    let end = thread_ns() + 600_000_000;
    while thread_ns() < end {
        let start = thread_ns();
        solver::Grid.relax();
        let middle = thread_ns();
        solver::smooth();
        println!("timed::solver::smooth\t{}", thread_ns() - middle);
        let relax = "<timed::solver::Grid as timed::solver::Relax>::relax";
        println!("{}\t{}", relax, middle - start);
    }
}
