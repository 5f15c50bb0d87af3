# libjumar_cuda.so, which is optional. It needs only the toolkit's headers to build: it loads the driver and NVRTC when
# it is first used, and NVRTC compiles kernels/ for the card that it finds.
find_package(CUDAToolkit 13 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT EXISTS ${CUDAToolkit_BIN_DIR}/../include/nvrtc.h)
  message(STATUS "Building without CUDA: a toolkit of release 13 or later was not found")
  return()
endif()
if(CMAKE_CROSSCOMPILING OR JUMAR_SANITIZE)
  return() # the toolkit is this machine's, and the driver does not start under a sanitizer
endif()

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels})
set(kernel_files "")
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel FILENAME name)
  file(READ ${kernel} text)
  string(APPEND kernel_files "{\"${name}\", R\"kernel(${text})kernel\"},\n")
endforeach()
file(CONFIGURE OUTPUT kernel_files.inc CONTENT "@kernel_files@" @ONLY)

jumar_room(ENTRY UNIT cuda USES cpu engine)
target_link_libraries(jumar_cuda PUBLIC jumar_core ${CMAKE_DL_LIBS})
target_include_directories(jumar_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(jumar_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(jumar_cuda PRIVATE JUMAR_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

add_library(cuda_module MODULE)
target_link_libraries(cuda_module PRIVATE jumar_cuda)
target_link_options(cuda_module PRIVATE LINKER:--no-undefined)
set_target_properties(cuda_module PROPERTIES OUTPUT_NAME jumar_cuda INSTALL_RPATH "$ORIGIN")
add_dependencies(toolkit cuda_module)
install(TARGETS cuda_module LIBRARY DESTINATION lib64)
