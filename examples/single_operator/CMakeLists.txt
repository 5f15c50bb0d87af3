cmake_minimum_required(VERSION 3.16)
project(single_operator LANGUAGES CXX)

find_package(Jumar REQUIRED)  # found after `source set_env.sh`

add_executable(single_operator main.cpp)
target_compile_features(single_operator PRIVATE cxx_std_11)
target_link_libraries(single_operator PRIVATE Jumar::ascendcl)
