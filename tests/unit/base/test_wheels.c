#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/wheels.h"

#define PATTERN "gpu/lib/libgpu.so.*"
#define IN_VENV "v[1]/lib/python3.12/site-packages/gpu/lib/libgpu.so.1"
#define IN_SYSTEM "usr/local/lib/python3.12/dist-packages/gpu/lib/libgpu.so.2"
#define IN_HOME "home/.local/lib/python3.12/site-packages/gpu/lib/libgpu.so.3"

static char root[PATH_MAX];

static const char *absolute(const char *name)
{
    static char path[PATH_MAX];
    assert_int_equal(file_path(path, "%s/%s", root, name), 0);
    return path;
}

static void put(const char *name, const char *text)
{
    char directory[PATH_MAX];
    assert_int_equal(file_path(directory, "%.*s", (int)(strrchr(name, '/') - name), name), 0);
    assert_int_equal(file_make_directories(directory), 0);
    int fd = file_open(name, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    assert_int_equal(file_write_at(fd, text, strlen(text), 0), 0);
    file_close(fd);
}

static void assert_finds(const char *command, const char *expected)
{
    char *found = wheel_library(command, PATTERN);
    assert_string_equal(found ? found : "nothing", expected ? absolute(expected) : "nothing");
    free(found);
}

/* A Python 3.12 on PATH, and a virtual environment made from it. */
static int install_pythons(void **state __attribute__((unused)))
{
    char made[] = "/tmp/ergon-wheels-XXXXXX";
    assert_true(mkdtemp(made) && realpath(made, root) && chdir(root) == 0);
    put("usr/bin/python3.12", "");
    put("v[1]/pyvenv.cfg", "include-system-site-packages = false\n");
    put("v[1]/bin/activate", "");
    assert_int_equal(symlink("python3.12", "usr/bin/python3"), 0);
    assert_int_equal(symlink(absolute("usr/bin/python3"), "v[1]/bin/python3"), 0);
    setenv("PATH", absolute("usr/bin"), 1);
    setenv("HOME", absolute("home"), 1);
    return unsetenv("PYTHONPATH") | unsetenv("PYTHONUSERBASE") | unsetenv("PYTHONNOUSERSITE");
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
    return remove(path);
}

static int remove_pythons(void **state __attribute__((unused)))
{
    return chdir("/") | nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(the_command_chooses_the_environment)
{
    put(IN_VENV, "");
    put(IN_SYSTEM, "");
    char script[PATH_MAX];
    assert_int_equal(file_path(script, "#!%s -u\nimport torch\n", absolute("v[1]/bin/python3")), 0);
    put("usr/bin/torchrun", script);
    put("usr/bin/job.sh", "#!/bin/sh\n");
    assert_finds("v[1]/bin/python3", IN_VENV);
    assert_finds("torchrun", IN_VENV);
    assert_finds("job.sh", IN_SYSTEM);
    assert_finds(NULL, IN_SYSTEM);
    setenv("PATH", absolute("v[1]/bin"), 1);
    assert_finds("missing", IN_VENV);
}

TEST(a_virtual_environment_sees_the_system_only_if_it_says_so)
{
    put(IN_SYSTEM, "");
    assert_finds("v[1]/bin/python3", NULL);
    put("v[1]/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = true\n");
    assert_finds("v[1]/bin/python3", IN_SYSTEM);
}

TEST(directories_are_searched_in_pythons_order)
{
    put("home/.local/lib/python3.9/site-packages/gpu/lib/libgpu.so.4", "");
    assert_finds(NULL, NULL);
    put(IN_SYSTEM, "");
    put(IN_HOME, "");
    assert_finds(NULL, IN_HOME);
    setenv("PYTHONNOUSERSITE", "1", 1);
    assert_finds(NULL, IN_SYSTEM);
    put("extra/gpu/lib/libgpu.so.9", "");
    put("extra/gpu/lib/libgpu.so.10", "");
    setenv("PYTHONPATH", ":empty:extra", 1);
    assert_finds(NULL, "extra/gpu/lib/libgpu.so.10");
}

#define WITH_PYTHONS(test) cmocka_unit_test_setup_teardown(test, install_pythons, remove_pythons)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PYTHONS(the_command_chooses_the_environment),
        WITH_PYTHONS(a_virtual_environment_sees_the_system_only_if_it_says_so),
        WITH_PYTHONS(directories_are_searched_in_pythons_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
