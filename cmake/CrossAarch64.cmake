# The toolchain file of the preset `arm`: Debian's cross compiler with the distribution's :arm64 packages.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

# CTest starts the tests with it. QEMU_CPU chooses the CPU model.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)

# Or pkg-config would offer this machine's libraries.
set(ENV{PKG_CONFIG_LIBDIR} /usr/lib/aarch64-linux-gnu/pkgconfig:/usr/share/pkgconfig)
