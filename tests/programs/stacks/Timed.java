import java.lang.management.ManagementFactory;

/** Prints the CPU time of two methods. */
public class Timed {
    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int ackermann(int m, int n) {
        return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
    }

    public static void main(String[] arguments) {
        java.lang.management.ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long start = clock.getCurrentThreadCpuTime();
        while (clock.getCurrentThreadCpuTime() < start + 400_000_000) fibonacci(25);
        long middle = clock.getCurrentThreadCpuTime();
        while (clock.getCurrentThreadCpuTime() < middle + 200_000_000) ackermann(3, 5);
        System.out.println("Timed.fibonacci\t" + (middle - start));
        System.out.println("Timed.ackermann\t" + (clock.getCurrentThreadCpuTime() - middle));
    }
}
