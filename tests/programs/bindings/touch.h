#ifndef ERGON_TESTS_TOUCH_H
#define ERGON_TESTS_TOUCH_H

#ifdef __cplusplus
extern "C" {
#endif

/* Known work for every language: one page fault for each page. */
__attribute__((visibility("default"))) void touch_pages(int pages);

#ifdef __cplusplus
}
#endif

#endif
