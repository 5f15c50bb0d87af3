find_package(benchmark CONFIG REQUIRED)

add_executable(kernel_bench kernel_bench.cpp)
target_link_libraries(kernel_bench PRIVATE jumar_backends benchmark::benchmark)
set_target_properties(kernel_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# A program finds the libraries' modules in ../lib64.
file(CREATE_LINK ../lib64 ${PROJECT_BINARY_DIR}/bench/lib64 SYMBOLIC)
