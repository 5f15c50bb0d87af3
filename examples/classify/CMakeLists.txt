cmake_minimum_required(VERSION 3.16)
project(classify LANGUAGES CXX)

find_package(Jumar REQUIRED)  # found after `source set_env.sh`
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

add_executable(classify main.cpp picture.cpp)
target_compile_features(classify PRIVATE cxx_std_11)
target_link_libraries(classify PRIVATE Jumar::ascendcl JPEG::JPEG PNG::PNG)
