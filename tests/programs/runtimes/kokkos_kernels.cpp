// Kokkos kernels in a region, and two sections that overlap. With --idle, it never starts Kokkos.
#include <cstdio>
#include <cstring>

#include <Kokkos_Core.hpp>

#include "touch.hpp"

int main(int argc, char **argv)
{
    namespace tools = Kokkos::Profiling;
    using Serially = Kokkos::RangePolicy<Kokkos::Serial>;
    if (argc > 1 && std::strcmp(argv[1], "--idle") == 0)
        return 0;
    Kokkos::ScopeGuard kokkos(argc, argv);
    long sum = 0;
    tools::pushRegion("step");
    for (int i = 0; i < 3; i++)
        Kokkos::parallel_for("fill", Serially(0, 10), [](int) { touch(10); });
    Kokkos::parallel_reduce(
        "sum", Serially(0, 10), [](int i, long &partial) { partial += i; }, sum);
    Kokkos::parallel_scan("scan", Serially(0, 10), [](int i, long &partial, bool) { partial += i; });
    tools::popRegion();

    uint32_t first = 0, second = 0;
    tools::createProfileSection("first", &first);
    tools::createProfileSection("second", &second);
    for (int i = 0; i < 2; i++) {
        tools::startSection(first);
        tools::startSection(second);
        tools::stopSection(first);
        tools::stopSection(second);
    }
    tools::destroyProfileSection(first);
    tools::destroyProfileSection(second);
    std::printf("%ld\n", sum);
}
