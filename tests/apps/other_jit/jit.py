"""A process that is not .NET and makes code at run time. It speaks the protocol of the C# scenarios.

Function N lies at `address` + 64 N and calls getppid. "go function=N" runs it once.
"""

import ctypes
import mmap
import os
import struct
import sys

getppid = ctypes.cast(ctypes.CDLL(None).getppid, ctypes.c_void_p).value
# push rbp; mov rbp, rsp; mov rax, getppid; call rax; pop rbp; ret
function = b"\x55\x48\x89\xe5\x48\xb8" + struct.pack("<Q", getppid) + b"\xff\xd0\x5d\xc3"
code = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
code.write(function.ljust(64, b"\xcc") * 64)
address = ctypes.addressof(ctypes.c_char.from_buffer(code))

print(f"ready pid={os.getpid()} address={address}", flush=True)
for line in sys.stdin:
    ctypes.CFUNCTYPE(None)(address + 64 * int(line.split("=")[1]))()
    print("done ", flush=True)
