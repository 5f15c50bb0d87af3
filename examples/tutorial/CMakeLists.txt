cmake_minimum_required(VERSION 3.16)
project(tutorial LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(Jumar REQUIRED)  # found after `source set_env.sh`
find_package(hwy CONFIG REQUIRED)

add_library(sobel_plain MODULE plugin.cpp sobel_plain.cpp)
target_link_libraries(sobel_plain PRIVATE Jumar::plugin)

add_library(sobel_simd MODULE plugin.cpp sobel_simd.cpp)
target_include_directories(sobel_simd PRIVATE .)  # Highway includes the file again
target_link_libraries(sobel_simd PRIVATE Jumar::plugin hwy::hwy)

add_executable(edges main.cpp)
target_link_libraries(edges PRIVATE Jumar::ascendcl)
