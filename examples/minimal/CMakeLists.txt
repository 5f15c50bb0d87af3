cmake_minimum_required(VERSION 3.16)
project(minimal LANGUAGES CXX)

find_package(Jumar REQUIRED)  # found after `source set_env.sh`

add_executable(minimal main.cpp)
target_link_libraries(minimal PRIVATE Jumar::ascendcl)
