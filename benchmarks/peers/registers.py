"""Compiles OpenCL kernels for an H100 with NVIDIA's NVRTC, which needs no GPU, and prints the registers of each.

usage: registers.py LIBNVRTC FOLDER
It fails if a kernel does not compile, or keeps anything on its stack.
"""
import ctypes
import pathlib
import re
import sys

AS_CUDA = """
#define kernel extern "C" __global__
#define reqd_work_group_size(x, y, z) launch_bounds(x)
#define restrict __restrict__
#define get_global_id(axis) (blockDim.x * blockIdx.x + threadIdx.x)
#define get_group_id(axis) blockIdx.x
#define get_local_id(axis) threadIdx.x
#define barrier(fence) __syncthreads()
template <typename To, typename From> To with_bits(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
#define as_float with_bits<float>
#define as_int with_bits<int>
#define as_long with_bits<long>
using uchar = unsigned char;
using uint = unsigned int;
using ulong = unsigned long;
"""
OPTIONS = [b"-arch=sm_90", b"-default-device", b"-fmad=false", b"-w", b"--ptxas-options=-v"]


def log_of(nvrtc, opencl):
    source = AS_CUDA + re.sub(r"\bglobal |(?<=\()local ", "", opencl).replace("local ", "__shared__ ")
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel", 0, None, None)
    nvrtc.nvrtcCompileProgram(program, len(OPTIONS), (ctypes.c_char_p * len(OPTIONS))(*OPTIONS))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    return log.value.decode()


def main(library, folder):
    nvrtc, counts, stacks = ctypes.CDLL(library), [], []
    for file in sorted(pathlib.Path(folder).glob("*.cl")):
        log = log_of(nvrtc, file.read_text())
        found = re.search(r"(\d+) bytes stack frame.*Used (\d+) registers", log, re.DOTALL)
        if not found:
            sys.exit(f"{file} did not compile:\n{log}")
        stacks.append(int(found[1]))
        counts.append(int(found[2]))
        print(f"{file.stem:20}{counts[-1]:4} registers{stacks[-1]:6} bytes of stack")
    print(f"{len(counts)} kernels; at most {max(counts)} registers; {sum(map(bool, stacks))} spill")
    sys.exit(any(stacks))


if __name__ == "__main__":
    main(*sys.argv[1:])
