/* zstd imports these weakly. Left undefined, they would bind to the program's copy, if it has one,
 * and show it our compressor. */

unsigned long long ZSTD_trace_compress_begin(const void *context);
unsigned long long ZSTD_trace_decompress_begin(const void *context);
void ZSTD_trace_compress_end(unsigned long long token, const void *trace);
void ZSTD_trace_decompress_end(unsigned long long token, const void *trace);

unsigned long long ZSTD_trace_compress_begin(const void *context)
{
    (void)context;
    return 0;
}

unsigned long long ZSTD_trace_decompress_begin(const void *context)
{
    (void)context;
    return 0;
}

void ZSTD_trace_compress_end(unsigned long long token, const void *trace)
{
    (void)token, (void)trace;
}

void ZSTD_trace_decompress_end(unsigned long long token, const void *trace)
{
    (void)token, (void)trace;
}
