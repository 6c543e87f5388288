/* A small image pipeline on two threads, marked up for ergon. Each stage costs something different:
 * `fetch` sleeps, `decode` takes page faults, and the filters compute. */
#include <ergon/ergon.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SIDE = 1024,
    PIXELS = SIDE * SIDE,
    WORKERS = 2,
    IMAGES_EACH = 20
};

static ergon_id image, fetch, decode, blur, blur_row, histogram;

static unsigned char *decode_image(unsigned seed)
{
    ergon_begin(decode);
    unsigned char *pixels = mmap(NULL, PIXELS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pixels == MAP_FAILED)
        abort();
    for (unsigned i = 0; i < PIXELS; i++)
        pixels[i] = (unsigned char)((i * 2654435761U + seed) >> 24);
    ergon_end(decode);
    return pixels;
}

static void blur_image(unsigned char *pixels)
{
    ergon_begin(blur);
    for (unsigned char *row = pixels; row < pixels + PIXELS; row += SIDE) {
        ergon_begin(blur_row);
        for (int x = 1; x < SIDE - 1; x++)
            row[x] = (unsigned char)((row[x - 1] + 2 * row[x] + row[x + 1]) / 4);
        ergon_end(blur_row);
    }
    ergon_end(blur);
}

static unsigned mid_grey_pixels(const unsigned char *pixels)
{
    ergon_begin(histogram);
    unsigned counts[256] = {0};
    for (unsigned i = 0; i < PIXELS; i++)
        counts[pixels[i]]++;
    ergon_end(histogram);
    return counts[128];
}

static unsigned process_image(unsigned seed)
{
    ergon_begin(image);
    ergon_begin(fetch);
    usleep(1000);
    ergon_end(fetch);

    unsigned char *pixels = decode_image(seed);
    blur_image(pixels);
    unsigned result = mid_grey_pixels(pixels);
    munmap(pixels, PIXELS);
    ergon_end(image);
    return result;
}

static void *work(void *sum)
{
    for (unsigned i = 0; i < IMAGES_EACH; i++)
        *(unsigned *)sum += process_image(i);
    return NULL;
}

int main(void)
{
    image = ergon_name("image");
    fetch = ergon_name("fetch");
    decode = ergon_name("decode");
    blur = ergon_name("blur");
    blur_row = ergon_name("blur_row");
    histogram = ergon_name("histogram");

    /* The warm-up stays out of the results. */
    ergon_pause();
    process_image(0);
    ergon_resume();

    pthread_t helper;
    unsigned sums[WORKERS] = {0};
    if (pthread_create(&helper, NULL, work, &sums[1]) != 0)
        return 1;
    work(&sums[0]);
    pthread_join(helper, NULL);
    printf("%d images, %u mid-grey pixels\n", WORKERS * IMAGES_EACH, sums[0] + sums[1]);
    return 0;
}
