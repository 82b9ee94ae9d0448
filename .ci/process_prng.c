/* For .ci/platforms. fastexcel and polars take random bytes from this function of Windows 10,
   which wine 8 lacks. */
#include <windows.h>

#include <ntsecapi.h>

BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, (ULONG)size); }
