/* NVTX ranges in every form and number: range-forms wide | started COUNT | open COUNT | deep COUNT
 */
#include "tests/programs/workload.h"

#include <nvtx3/nvToolsExt.h>
#include <string.h>
#include <wchar.h>

static void use_wide_forms(void)
{
    nvtxRangePushW(L"push \u00e9\u6b65\U0001F680");
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartW(L"start \xd800"));

    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_UNICODE,
                                   .message.unicode = L"described"};
    nvtxRangePushEx(&event);
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartEx(&event));

    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"d\u00f6main");
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringW(domain, L"registered");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushA("outlasts the domain's");
    nvtxDomainRangePop(nvtxDomainCreateA("d\u00f6main"));
    nvtxRangePop();

    wchar_t endless[200] = {0};
    nvtxRangePushW(wmemset(endless, 0x6b65, 199));
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    static nvtxRangeId_t ids[20000];
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    CHECK(argc < 2 || cuInit(0));
    nvtxRangeId_t outer = nvtxRangeStartA("outer");
    nvtxRangePushA("pushed");
    if (strcmp(argv[1], "wide") == 0) {
        use_wide_forms();
    } else if (strcmp(argv[1], "started") == 0) {
        while (count--)
            nvtxRangeEnd(nvtxRangeStartA("inner"));
    } else if (strcmp(argv[1], "open") == 0) {
        for (long i = 0; i < count; i++)
            ids[i] = nvtxRangeStartA("inner");
        while (count--)
            nvtxRangeEnd(ids[count]);
    } else {
        for (long i = 0; i < count; i++)
            nvtxRangePushA("inner");
        while (count--)
            nvtxRangePop();
    }
    nvtxRangePop();
    nvtxRangeEnd(outer);
    nvtxRangeEnd(outer); /* a second end means nothing */
    return 0;
}
