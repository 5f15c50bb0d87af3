# Compiler and linker settings for every target. Never -march=native (one build runs on every CPU) and never
# -ffast-math (results must not depend on the optimiser).

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Each library lists what it exports. Nothing may replace a function of ours, so calls within one can be inlined.
add_compile_options(-fno-semantic-interposition)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib64")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib64)

# Users compile this project, and a model's time is spent in a few rooms. Those ask for -O2 with HOT; the rest
# builds much faster at -O1.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
set(hot_options $<$<CONFIG:Release>:-O2>)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi)
# The memory limit learns from `delete` how much is freed, which Clang before 19 does not tell by default.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
endif()
# GCC collects its garbage so eagerly that this saves 7% of the build.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(--param=ggc-min-expand=200 --param=ggc-min-heapsize=524288)
endif()
if(JUMAR_WERROR)
  add_compile_options(-Werror)
endif()

# Arm always has fused multiply-adds, and GCC would use them wherever it optimises enough. Two rooms would then round
# one formula, such as that of a sample's position, differently from each other and from x86.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-ffp-contract=off)
endif()

set(JUMAR_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
if(JUMAR_SANITIZE)
  add_compile_options(-fsanitize=${JUMAR_SANITIZE} -fno-sanitize-recover=all -g1)
  add_compile_definitions(JUMAR_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${JUMAR_SANITIZE})
  set(hot_options "") # with the checks in it, the code takes several times as long to optimise
endif()

set(JUMAR_ONLY_ISA "" CACHE STRING "The one instruction set to compile kernels for: sse4, avx2 or avx512. Empty for all")

# With the sanitizers, a whole build would take as long as all the rest of CI.
option(JUMAR_QUICK_BUILD "Optimise little, and on x86 compile the kernels for AVX2 alone" OFF)
if(JUMAR_QUICK_BUILD)
  add_compile_options(-Og)
  set(hot_options -O1)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(JUMAR_ONLY_ISA avx2)
  endif()
endif()

option(JUMAR_FUZZ "Build the fuzzer, which needs Clang" OFF)
if(JUMAR_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_program(JUMAR_CCACHE ccache)
if(JUMAR_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${JUMAR_CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold JUMAR_HAS_MOLD)
if(JUMAR_HAS_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)
