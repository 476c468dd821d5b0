// As much of CUDA's driver and of NVRTC as the search for devices calls. Nothing runs on it.
int cuInit(void) { return 0; }
int cuDriverGetVersion(int* version) { return *version = 1000 * MAJOR, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(void) { return 0; }
int cuDeviceGetName(char* name) { return *name = 'X', 0; }
int cuDeviceGetUuid_v2(void) { return 0; }
int cuDeviceTotalMem_v2(void) { return 0; }
int cuDeviceGetAttribute(int* value, int which) { return *value = which == 75 ? CAPABILITY : which != 76, 0; }

int nvrtcVersion(int* major, int* minor) { return *major = MAJOR, *minor = 2, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* oldest) { return *oldest = MAJOR == 11 ? 30 : 50, 0; }

#define FAILS(name) int name(void) { return 1; }
FAILS(nvrtcCreateProgram) FAILS(nvrtcCompileProgram) FAILS(nvrtcDestroyProgram)
FAILS(nvrtcGetProgramLogSize) FAILS(nvrtcGetProgramLog)
FAILS(nvrtcGetCUBINSize) FAILS(nvrtcGetCUBIN) FAILS(nvrtcGetPTXSize) FAILS(nvrtcGetPTX)
