/* Unwinding through copies of the C library that are truncated or damaged, from stacks of noise. */
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/hash.h"
#include "stacks/unwind/unwind.h"

#define START 0x100000000000
#define STACK 0x200000000000
#ifndef COPIES
#define COPIES 20
#endif

static struct {
    int fd;
    char path[32];
    uint64_t size;
    struct target *target;
    struct binaries *binaries;
    struct address_space *space;
    struct unwinder *unwinder;
} copy;

static uint64_t next_random(void)
{
    static uint64_t count;
    return hash_u64(hash_u64(++count));
}

static int make_copy(void **state __attribute__((unused)))
{
    Dl_info libc;
    struct stat status;
    int original = dladdr(stdin, &libc) ? open(libc.dli_fname, O_RDONLY) : -1;
    copy.fd = memfd_create("copy", 0);
    copy.size = (uint64_t)sendfile(copy.fd, original, NULL, 1 << 30);
    close(original);
    if (fstat(copy.fd, &status) != 0 || !status.st_size)
        return -1;
    snprintf(copy.path, sizeof copy.path, "/proc/%d/fd/%d", getpid(), copy.fd);
    copy.target = target_new(getpid(), -1);
    copy.binaries = binaries_new();
    copy.space = address_space_new(copy.binaries, copy.target, NULL);
    copy.unwinder = unwinder_new();
    address_space_map(copy.space, &(struct mapping_event){START, START + copy.size, 0, status.st_dev,
                                                          status.st_ino, copy.path, UINT64_MAX});
    return 0;
}

static int free_copy(void **state __attribute__((unused)))
{
    unwinder_free(copy.unwinder);
    address_space_free(copy.space);
    binaries_free(copy.binaries);
    target_free(copy.target);
    return close(copy.fd);
}

static void unwind_noise(void)
{
    static struct call_stack stack;
    uint64_t words[512];
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = next_random() % 2 ? START + next_random() % copy.size
                                     : STACK + next_random() % ARRAY_SIZE(words) * 8;
    struct snapshot snapshot = {.pc = START + next_random() % copy.size,
                                .known = (uint32_t)next_random() | 1U << REGISTER_STACK,
                                .stack = (const uint8_t *)words,
                                .stack_size = sizeof words};
    snapshot.known &= (uint32_t)((1ULL << REGISTER_COUNT) - 1);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        snapshot.registers[i] = i == REGISTER_STACK ? STACK : words[i];
    unwind(copy.unwinder, copy.space, &snapshot, &stack);
    const struct mapping *mapping = address_space_find(copy.space, START);
    assert_in_range(stack.count, 1, CALL_STACK_MAX);
    assert_int_equal(stack.sites[0].address, snapshot.pc - mapping->bias);
}

TEST(a_file_that_is_truncated_while_open_reads_as_zeros)
{
    Elf *elf = binary_open(address_space_find(copy.space, START)->binary);
    const volatile char *bytes = elf_rawfile(elf, NULL);
    assert_int_equal(bytes[1], 'E');
    unwind_noise();
    assert_int_equal(ftruncate(copy.fd, 0), 0);
    assert_int_equal(bytes[1], 0);
    for (int i = 0; i < 20; i++)
        unwind_noise();
    elf_end(elf);
    assert_null(binary_open(address_space_find(copy.space, START)->binary));
}

TEST(damage_anywhere_leaves_the_innermost_frame)
{
    for (int i = 0; i < COPIES; i++) {
        assert_int_equal(make_copy(NULL), 0);
        for (int j = 0; j < 2000; j++) {
            uint64_t span = i % 2 && j < 4 ? 1024 : copy.size;
            assert_int_equal(pwrite(copy.fd, &(uint64_t){next_random()}, 1, (off_t)(next_random() % span)),
                             1);
        }
        for (int j = 0; j < 10; j++)
            unwind_noise();
        free_copy(NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_anywhere_leaves_the_innermost_frame),
        cmocka_unit_test_setup_teardown(a_file_that_is_truncated_while_open_reads_as_zeros, make_copy,
                                        free_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
