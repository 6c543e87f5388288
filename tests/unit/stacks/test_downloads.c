/* The vDSO stands for a binary with no DWARF. A query makes libdebuginfod create its cache. */
#include "unit.h"

#include <dlfcn.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "format/record/layout.h"
#include "stacks/binaries/address_space.h"
#include "stacks/symbols/symbols.h"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

TEST(a_download_waits_for_the_end_however_many_addresses_there_are)
{
    if (!dlopen("libdebuginfod.so.1", RTLD_LAZY) || !getauxval(AT_SYSINFO_EHDR))
        SKIP("needs a vDSO, and libdebuginfod1, which 'make deps' installs");
    char place[] = "/tmp/ergon-downloads-XXXXXX";
    assert_true(mkdtemp(place) && chdir(place) == 0);
    AUTO_FREE char *url = heap_format("file://%s/served", place);
    AUTO_FREE char *cache = heap_format("%s/cache", place);
    setenv("DEBUGINFOD_URLS", url, 1);
    setenv("DEBUGINFOD_CACHE_PATH", cache, 1);

    char run[PATH_MAX];
    uint64_t id;
    struct sample_writer *writer;
    assert_int_equal(layout_create_run("run", 0, run, &id), 0);
    assert_int_equal(sample_writer_open(&writer, run, id, 1 << 20, 60 * NS_PER_S), 0);
    struct binaries *binaries = binaries_new();
    struct target *target = target_new(getpid(), -1);
    struct address_space *space = address_space_new(binaries, target, NULL);
    assert_int_equal(address_space_read_proc(space), 0);
    struct binary *vdso = address_space_find(space, getauxval(AT_SYSINFO_EHDR))->binary;

    struct symbols *symbols = symbols_new(writer, true);
    const uint32_t *frames;
    for (uint64_t address = 1; address < 33000; address++)
        symbols_frames(symbols, vdso, address, &frames);
    bool asked_early = access(cache, F_OK) == 0;
    symbols_free(symbols);
    bool asked = access(cache, F_OK) == 0;

    sample_writer_close(writer);
    address_space_free(space);
    target_free(target);
    binaries_free(binaries);
    nftw(place, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    assert_false(asked_early);
    assert_true(asked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_download_waits_for_the_end_however_many_addresses_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
