/* Prints how many devices Level Zero shows to a program. */
#include <level_zero/ze_api.h>
#include <stdio.h>

int main(void)
{
    ze_driver_handle_t driver;
    uint32_t drivers = 1;
    uint32_t devices = 0;
    if (zeInit(0) || zeDriverGet(&drivers, &driver) || zeDeviceGet(driver, &devices, NULL))
        return 1;
    printf("%u\n", devices);
    return 0;
}
