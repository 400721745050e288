// A driver that can only describe its one GPU.
#include <cuda.h>

#include <cstring>

CUresult cuDriverGetVersion(int* driverVersion)
{
    *driverVersion = 13000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int len, CUdevice /*dev*/)
{
    std::strncpy(name, "Stand-in GPU", len);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute /*attrib*/, CUdevice /*dev*/)
{
    *pi = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*dev*/)
{
    *bytes = 1U << 30U;
    return CUDA_SUCCESS;
}
