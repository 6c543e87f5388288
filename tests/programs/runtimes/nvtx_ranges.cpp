// Every form of NVTX range. It prints the levels that pushes and pops return.
#include <cstdio>
#include <cstring>
#include <thread>

#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include "touch.hpp"

static nvtxEventAttributes_t attributes(nvtxMessageType_t type, const void *message)
{
    nvtxEventAttributes_t made = {};
    made.version = NVTX_VERSION;
    made.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    made.messageType = type;
    made.message.ascii = static_cast<const char *>(message);
    return made;
}

static void show(int level)
{
    std::printf("%d ", level);
}

static void every_form()
{
    nvtxDomainHandle_t first = nvtxDomainCreateA("first");
    nvtxDomainHandle_t second = nvtxDomainCreateW(L"second");
    auto ascii = attributes(NVTX_MESSAGE_TYPE_ASCII, "ex");
    auto wide = attributes(NVTX_MESSAGE_TYPE_UNICODE, L"wide ex");
    auto registered =
        attributes(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringA(first, "registered"));
    auto registered_wide =
        attributes(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringW(second, L"registered wide"));
    auto nameless = attributes(NVTX_MESSAGE_UNKNOWN, nullptr);

    show(nvtxRangePushA("outer"));
    nvtxMarkA("mark");
    show(nvtxRangePushW(L"w\u00e9\u20ac\U0001f600"));
    show(nvtxDomainRangePushEx(first, &registered));
    show(nvtxDomainRangePushEx(second, &registered_wide));
    show(nvtxDomainRangePushEx(nullptr, &ascii));
    show(nvtxRangePop());
    show(nvtxDomainRangePop(second));
    show(nvtxDomainRangePop(first));
    show(nvtxDomainRangePop(nullptr));
    show(nvtxRangePushEx(&nameless));
    show(nvtxRangePop());

    nvtxRangeId_t ranges[] = {nvtxRangeStartA("start"), nvtxRangeStartW(L"start wide"),
                              nvtxRangeStartEx(&wide)};
    nvtxRangeId_t in_domain = nvtxDomainRangeStartEx(first, &ascii);
    show(nvtxRangePop());
    std::thread([&] {
        for (nvtxRangeId_t range : ranges)
            nvtxRangeEnd(range);
        nvtxDomainRangeEnd(first, in_domain);
    }).join();
    nvtxDomainDestroy(first);

    touch(1);
    nvtxRangePushA("touch");
    touch(100);
    nvtxRangePop();
}

static void misuse()
{
    show(nvtxRangePop());
    nvtxRangeEnd(0);
    for (int i = 0; i < 5000; i++)
        nvtxRangePushA("deep");
    for (int i = 1; i < 5000; i++)
        nvtxRangePop();
    show(nvtxRangePop());

    nvtxDomainHandle_t domain = nvtxDomainCreateA("domain");
    auto inner = attributes(NVTX_MESSAGE_TYPE_ASCII, "crossing");
    nvtxRangePushA(nullptr);
    nvtxDomainRangePushEx(domain, &inner);
    show(nvtxRangePop());
    show(nvtxDomainRangePop(domain));
    nvtxRangePushA("after");
    nvtxRangePop();
}

// NCCL pushes a plain range, and pops it with a payload.
static void payloads()
{
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    nvtxDomainHandle_t domain = nvtxDomainCreateA("domain");
    auto pushed = attributes(NVTX_MESSAGE_TYPE_ASCII, "pushed");
    auto started = attributes(NVTX_MESSAGE_TYPE_ASCII, "started");
    nvtxPayloadData_t data = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 1, "x"};
    show(nvtxDomainRangePushEx(domain, &pushed));
    show(nvtxRangePushPayload(domain, &data, 1));
    show(nvtxDomainRangePop(domain));
    show(nvtxRangePopPayload(domain, &data, 1));
    nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &started), &data, 1);
    nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, &data, 1));
    show(nvtxDomainIsEnabled(domain));
#endif
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (std::strcmp(mode, "future") == 0)
        NVTX_VERSIONED_IDENTIFIER(nvtxGlobals).etblVersionInfo.version = 4;
    if (std::strcmp(mode, "misuse") == 0)
        misuse();
    else if (std::strcmp(mode, "payloads") == 0)
        payloads();
    else
        every_form();
}
